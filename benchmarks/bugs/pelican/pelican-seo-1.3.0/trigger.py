from hosting import log
from inputs import FILES

print(log(FILES, PLUGINS=["seo", "extended_sitemap"]))
