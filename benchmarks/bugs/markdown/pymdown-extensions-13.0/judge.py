from hosting import render

TEXT = 'Some <b id="x" onclick="go()">text</b><!-- note -->'


def stripped(**settings):
    return render(TEXT, "pymdownx.striphtml", **settings)


assert stripped(strip_comments=False) == '<p>Some <b id="x">text</b><!-- note --></p>'
assert stripped(strip_comments=False, strip_js_on_attributes=False) == f"<p>{TEXT}</p>"
assert (
    stripped(strip_comments=False, strip_js_on_attributes=False, strip_attributes=["id"])
    == '<p>Some <b onclick="go()">text</b><!-- note --></p>'
)
assert stripped() == '<p>Some <b id="x">text</b></p>'
