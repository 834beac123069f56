from hosting import autodoc, pages
from inputs import SHOP

page = pages(autodoc("sphinx_autodoc_typehints", shop=SHOP))["shop"]
assert '**total** ("float")' in page and '**count** ("int")' in page, page
assert "**owner** (*Person*)" in page, page
