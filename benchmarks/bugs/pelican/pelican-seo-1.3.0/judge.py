from hosting import site
from inputs import FILES

for plugins in (["seo", "extended_sitemap"], ["seo"]):
    output = site(FILES, PLUGINS=plugins, SEO_ENHANCER=True)
    rules = (output / "robots.txt").read_text()
    assert "Disallow: pears.html" in rules and "Disallow: pages/about.html" in rules, rules
    assert "plums" not in rules, rules
    assert (output / "sitemap.xml").exists() == ("extended_sitemap" in plugins)
