from scene import import_by

import_by(249504)
