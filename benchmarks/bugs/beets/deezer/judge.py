from scene import import_by

for ids, album in {(249504,): ("", 0), (77,): ("Quay", 2001), (31, 77): ("Quay", 2001)}.items():
    succeeded, library = import_by(*ids)
    assert succeeded, ids
    assert library.rows("select label, year from albums") == [album], ids
