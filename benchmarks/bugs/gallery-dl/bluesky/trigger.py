from hosting import run
from inputs import DELETED, URL, feed, post

print(*run(URL, feed(post("pear", DELETED), post("plum")), "-o", "quoted=true")[1], sep="\n")
