from hosting import render

render("Some <b>text</b><!-- note -->", "pymdownx.striphtml", strip_comments=False)
