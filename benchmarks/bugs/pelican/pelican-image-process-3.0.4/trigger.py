from hosting import document, log

print(log({"content/pears.html": document("Pears", date="2020-03-04")}))
