from scene import extract

bare = extract()
assert (bare["title"], bare["url"]) == ("Tides", "https://cdn.example/low.m3u8")
assert not bare.get("thumbnails")

picture = {"source": "https://cdn.example/a.jpg", "width": 320, "height": 180}
(thumbnail,) = extract(images={"thumbnail": [[picture]]})["thumbnails"]
assert (thumbnail["url"], thumbnail["width"]) == (picture["source"], 320)
