from hosting import findings

SOURCE = """\
import itertools
for (pair,) in itertools.groupby(rows):
    print(pair)
for () in itertools.groupby(rows):
    pass
for key, group in itertools.groupby(rows):
    print(key, list(group))
for key, group in itertools.groupby(rows):
    print(key, list(group))
    print(list(group))
"""
assert findings(SOURCE, "B031") == [(10, "B031")]
