from scene import import_by

import_by(reflink=True)
