from hosting import files
from inputs import MISSING, URL, picture, wiki

both = ["https://files.example.org/Pear.png", "https://files.example.org/Plum.png"]
assert files(URL, wiki(picture("Pear"), MISSING, picture("Plum"))) == both
assert files(URL, wiki(MISSING)) == []
assert files(URL, wiki(picture("Pear"), picture("Plum"))) == both
