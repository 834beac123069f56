from hosting import autodoc, log
from inputs import SHOP

print(log(autodoc("sphinx_autodoc_typehints", shop=SHOP)))
