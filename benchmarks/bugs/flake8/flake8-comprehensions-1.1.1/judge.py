from hosting import findings

SOURCE = """\
", ".join(name for name in names)
rows.extend([name for name in names])
rows.extend([1, 2])
list(name for name in names)
set([name for name in names])
set([1, 2])
sum(size for size in sizes)
"""
assert findings(SOURCE, "C4") == [(4, "C400"), (5, "C401"), (6, "C402")]
