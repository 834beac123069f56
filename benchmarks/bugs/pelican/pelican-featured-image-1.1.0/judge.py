from hosting import site
from inputs import SETTINGS, blog


def featured(body, **metadata):
    page = (site(blog(body, **metadata), **SETTINGS) / "pears.html").read_text()
    assert "|In May|" in page and "Ripe." in page, page
    return page.split("|")[0]


assert featured('<p>Ripe.</p><img id="viewer" alt="">', summary="Pears") == "none"
assert featured('<p>Ripe.</p><img src="/a.png"><img src="/b.png">', summary="Pears") == "/a.png"
assert featured('<p>Ripe.</p><img src="/a.png">') == "/a.png"
assert featured('<p>Ripe.</p><img id="viewer">', summary="Pears", image="/c.png") == "/c.png"
