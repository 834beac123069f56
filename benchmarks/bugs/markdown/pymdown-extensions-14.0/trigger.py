from hosting import render

render("<div>Old print has <\u017fcript>a long s</\u017fcript> in it.</div>", "pymdownx.striphtml")
