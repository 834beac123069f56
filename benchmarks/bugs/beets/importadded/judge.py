from scene import MODIFIED, import_by

for way in ({"reflink": True}, {"copy": True}, {"move": True}, {"copy": False}):
    succeeded, library = import_by(**way)
    assert succeeded, way
    assert library.rows("select added from albums") == [(MODIFIED,)], way
