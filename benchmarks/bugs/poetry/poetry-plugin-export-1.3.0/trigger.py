from inputs import export

print(export(garden=["seeds"], seeds=["garden"]).stdout)
