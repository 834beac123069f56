from hosting import render

render('=== ""\n    First\n\n=== "Two"\n    Second\n', "pymdownx.tabbed", alternate_style=True)
