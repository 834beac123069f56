from hosting import log
from inputs import FILES

print(log(FILES, "-p", "all"))
