from scene import import_untagged

import_untagged("01", "02")
