from fake_discogs import import_with, release

kept = release(11, [{"name": "CD", "qty": "1", "descriptions": ["Album"]}])
for hits, label in [([12, 11], "Quay"), ([11], "Quay"), ([12], "")]:
    succeeded, library = import_with(hits, [kept])
    assert succeeded, hits
    assert library.rows("select label from albums") == [(label,)], hits
