from hosting import render

NAME = "pymdownx.blocks.admonition"
page = render(
    "/// note | Steps\n    1: Unpack it\n\nThen run it.\n///\n\n/// tip\nRest.\n///\n", NAME
)
assert "Then run it." in page and 'class="admonition tip"' in page, page
page = render("/// admonition | Steps\n    type: warning\n\nRun it.\n///\n", NAME)
assert 'class="admonition warning"' in page and "<p>Run it.</p>" in page, page
page = render("/// note | Steps\n    unknown: 1\n\nRun it.\n///\n", NAME)
assert "admonition" not in page and "Run it." in page, page
