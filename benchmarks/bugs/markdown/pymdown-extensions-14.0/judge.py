from hosting import render

NAME = "pymdownx.striphtml"
page = render(
    '<div>Old <\u017fcript>a long s</\u017fcript> <b onclick="go()">print</b><!-- note --></div>',
    NAME,
)
assert "a long s" in page and "<b>print</b>" in page and "note" not in page, page
for tag in ("script", "SCRIPT", "style"):
    page = render(f'<{tag} onload="go()">a = "<!-- kept -->"</{tag}>\n\n<!-- note -->', NAME)
    assert page.strip() == f'<{tag}>a = "<!-- kept -->"</{tag}>', page
