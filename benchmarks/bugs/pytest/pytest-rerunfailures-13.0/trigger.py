from hosting import session

print(session("def test_query(database):\n    pass\n", "--reruns=1", "--rerun-except=ValueError"))
