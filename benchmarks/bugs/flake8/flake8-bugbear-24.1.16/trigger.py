from hosting import lint

SOURCE = """\
try:
    start()
except BaseException as error:
    raise RuntimeError('no start') from error
"""
print(lint(SOURCE, "B"))
