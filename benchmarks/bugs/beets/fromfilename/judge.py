from scene import import_untagged

succeeded, library = import_untagged("01", "02")
assert succeeded
assert library.rows("select track from items order by track") == [(1,), (2,)]

succeeded, library = import_untagged("01 Ebb", "02 Flow")
assert succeeded
assert library.rows("select track, title from items order by track") == [(1, "Ebb"), (2, "Flow")]

succeeded, library = import_untagged("Tides-Ebb", "Tides-Flow")
assert succeeded
assert set(library.rows("select artist, title from items")) == {("Tides", "Ebb"), ("Tides", "Flow")}
