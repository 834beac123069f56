from xml.etree import ElementTree

from hosting import site
from inputs import FILES


def listed(files):
    root = ElementTree.parse(site(files, PLUGINS=["extended_sitemap"]) / "sitemap.xml").getroot()
    return {url.findtext("{*}loc").split(".org")[1]: url.findtext("{*}lastmod") for url in root}


dates = listed(FILES)
assert dates["/pears.html"] == dates["/"] == "2020-03-04", dates
assert dates["/pages/prices.html"] == "2020-02-01", dates
assert dates["/pages/visit.html"] == "2019-06-07", dates
assert dates["/pages/about.html"] is None or dates["/pages/about.html"] > "2000", dates
order = list(dates)
assert order.index("/pages/prices.html") < order.index("/pages/visit.html"), order
