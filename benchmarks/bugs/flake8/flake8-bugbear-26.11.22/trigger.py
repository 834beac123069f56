from hosting import lint

SOURCE = """\
import itertools

for (pair,) in itertools.groupby([1, 1, 2]):
    print(pair)
"""
print(lint(SOURCE, "B"))
