import re

from hosting import site

PAGE = """\
![](https://example.org/lake.png)

![A hill](https://example.org/hill.png)

<img class="off-glb" alt="Logo" src="https://example.org/logo.png">
"""
page = site(PAGE, "glightbox", auto_caption=True)["index.html"]
lake, hill = re.findall(r'<a class="glightbox"[^>]*>', page)
assert "lake.png" in lake and "None" not in lake, lake
assert "hill.png" in hill and 'data-title="A hill"' in hill, hill
assert 'data-title="A hill"' not in site(PAGE, "glightbox")["index.html"]
