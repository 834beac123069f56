from hosting import render

for style in (True, False):
    page = render(
        '=== ""\n    First\n\n=== "Two"\n    Second\n', "pymdownx.tabbed", alternate_style=style
    )
    assert "First" in page and "<p>Second</p>" in page and ">Two</label>" in page, page
    page = render(
        '=== "One"\n    First\n\n===+ "Two"\n    Second\n', "pymdownx.tabbed", alternate_style=style
    )
    assert page.count("tabbed-set") == 1 and page.count("<input") == 2, page
    assert ">One</label>" in page and "<p>First</p>" in page, page
    assert 'checked="checked" id="__tabbed_1_2"' in page, page
