URL = "https://en.wikipedia.org/wiki/Orchard"
MISSING = {"ns": 6, "title": "File:Quince.png", "missing": "", "imagerepository": ""}


def picture(name):
    info = {
        "timestamp": "2020-03-04T05:06:07Z",
        "canonicaltitle": f"File:{name}.png",
        "url": f"https://files.example.org/{name}.png",
        "sha1": name.encode().hex().ljust(40, "0"),
        "metadata": [{"name": "width", "value": 80}],
        "commonmetadata": [],
    }
    return {"ns": 6, "title": f"File:{name}.png", "imagerepository": "local", "imageinfo": [info]}


def wiki(*pages):
    return {"/w/api.php": {"query": {"pages": dict(enumerate(pages, 1))}}}
