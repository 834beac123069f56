import io

from hosting import build, document, site
from PIL import Image

output = site({"content/pears.html": document("Pears", date="2020-03-04")})
assert "Ripe." in (output / "pears.html").read_text()

picture = io.BytesIO()
Image.new("RGB", (80, 40), "green").save(picture, "PNG")
body = '<img class="image-process-small" src="/images/pear.png">'
files = {
    "content/pears.html": document("Pears", body, date="2020-03-04"),
    "content/images/pear.png": picture.getvalue(),
}
run, output = build(files, SITEURL="", IMAGE_PROCESS={"small": ["scale_in 20 20 True"]})
assert run.returncode == 0, run.stdout
assert Image.open(output / "images/derivatives/small/pear.png").size == (20, 10)
assert "scale_in 20 20 True" in run.stdout, "the settings are no longer in the debug log"
