from hosting import diagnostics


def found(text, **settings):
    listed = diagnostics("pydocstyle", text, **settings)
    return sorted((it["code"], it["range"]["start"]["line"]) for it in listed)


BARE = "\n\ndef total():\n    return 3\n"
assert found(BARE) == [("D100", 0), ("D103", 2)]
assert found(BARE, ignore=["D100"]) == [("D103", 2)]
assert found('"""Prices."""\n') == []
