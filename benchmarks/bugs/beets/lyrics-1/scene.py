from fake_web import serve
from rig import Library


def page(text):
    """The lyrics stand both in the markup and in the page's data, as on the site."""
    data = rf"{{\"body\":{{\"html\":\"{text}\"}}}}" if text else "{}"
    return f'<script>data = "{data}"</script><div data-lyrics-container="true">{text}</div>'


def hit(title):
    artist = {"artist_names": "The Tides", "primary_artist": {"name": "The Tides"}}
    result = {"title": title, "url": f"https://genius.com/song/{title}"} | artist
    return {"response": {"hits": [{"result": result}]}}


def fetch_lyrics(**songs):
    pages = {f"/song/{title}": page(text) for title, text in songs.items()}
    serve(pages | {title: hit(title) for title in songs})
    library = Library("lyrics", lyrics={"auto": False, "sources": ["genius"]})
    library.add_album()
    library.take_in("--noautotag")
    return library.beet("lyrics"), library
