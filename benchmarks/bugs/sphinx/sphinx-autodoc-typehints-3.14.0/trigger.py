from hosting import autodoc, log
from inputs import SURVEY

print(log(autodoc("sphinx_autodoc_typehints", survey=SURVEY)))
