from scene import import_with, release

import_with([11], [release(11, [{"name": "CD", "qty": "1", "descriptions": None}])])
