from hosting import findings


def handler(statement):
    source = f"try:\n    start()\nexcept BaseException as error:\n    {statement}\n"
    return findings(source, "B036")


# Whether another exception counts as raising again is the fixer's choice.
handler("raise RuntimeError('no start') from error")
handler("raise errors.Stopped")
assert handler("raise") == []
assert handler("raise error") == []
assert handler("raise other") == [(3, "B036")]
assert handler("pass") == [(3, "B036")]
