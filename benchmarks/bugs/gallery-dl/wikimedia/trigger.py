from hosting import run
from inputs import MISSING, URL, picture, wiki

print(*run(URL, wiki(picture("Pear"), MISSING, picture("Plum")))[1], sep="\n")
