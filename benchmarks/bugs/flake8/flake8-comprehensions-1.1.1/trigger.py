from hosting import lint

SOURCE = """\
names = ['a', 'b']
print(', '.join(name.upper() for name in names))
"""
print(lint(SOURCE, "C4"))
