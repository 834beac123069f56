from hosting import bibliography, pages

LIST = "\n\n.. footbibliography::\n\n"
built = pages(
    bibliography(
        index=f"Nothing is cited yet.{LIST}",
        cited=f"See :footcite:`ant`.{LIST}",
        later=f"Nothing here.{LIST}But see :footcite:`bee`.{LIST}",
    )
)
assert "Nothing is cited yet." in built["index"] and "hills" not in built["index"], built
assert "Anthills" in built["cited"] and "Beehives" not in built["cited"], built
assert built["later"].count("Beehives") == 1, built
