from hosting import expect, session

OPTIONS = ("--reruns=1", "--rerun-except=ValueError")
output = session("def test_query(database):\n    pass\n\ndef test_next():\n    pass\n", *OPTIONS)
assert "INTERNALERROR" not in output and "1 passed, 1 error" in output, output
expect("1 failed", "def test_it():\n    raise ValueError('bad')\n", *OPTIONS)
expect("1 failed, 1 rerun", "def test_it():\n    raise KeyError('bad')\n", *OPTIONS)
