from hosting import render

render("/// note | Steps\n    1: Unpack it\n\nThen run it.\n///\n", "pymdownx.blocks.admonition")
