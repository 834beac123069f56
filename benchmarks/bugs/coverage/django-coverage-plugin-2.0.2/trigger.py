from inputs import report

print(report({"static/changes.txt": "Größe".encode("latin-1")}).stdout)
