from scene import import_with, release

for extra, kind in [
    ({"descriptions": None}, ""),
    ({"descriptions": []}, ""),
    ({"descriptions": ["Album", "Reissue"]}, "Album, Reissue"),
]:
    succeeded, library = import_with([11], [release(11, [{"name": "CD", "qty": "1"} | extra])])
    assert succeeded, extra
    assert library.rows("select label, media, albumtype from items") == [("Quay", "CD", kind)] * 2
