from hosting import bibliography, pages

INDEX = "See :cite:`ant`.\n\n.. bibliography::\n"
built = pages(bibliography(index=INDEX, notes=":orphan:\n\nSee :cite:`bee`.\n"))
assert "Anthills" in built["index"] and "Beehives" in built["index"], built
assert "[Ber01]" in built["notes"], built

# Unsorted entries follow the order of the table of contents.
index = ".. toctree::\n\n   zoo\n   farm\n\n.. bibliography::\n   :style: unsrt\n"
built = pages(
    bibliography(index=index, zoo="Zoo\n===\n\n:cite:`bee`", farm="Farm\n====\n\n:cite:`ant`")
)
assert built["index"].index("Beehives") < built["index"].index("Anthills"), built
