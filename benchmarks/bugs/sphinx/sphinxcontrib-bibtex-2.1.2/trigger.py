from hosting import bibliography, log

print(log(bibliography(index="Nothing is cited yet.\n\n.. footbibliography::\n")))
