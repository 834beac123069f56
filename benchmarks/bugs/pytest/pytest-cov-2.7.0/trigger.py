from hosting import session

print(session("def test_it():\n    pass\n", "--cov=.", "--no-cov", "-n1"))
