from hosting import bibliography, log

INDEX = "See :cite:`ant`.\n\n.. bibliography::\n"
print(log(bibliography(index=INDEX, notes=":orphan:\n\nSee :cite:`bee`.\n")))
