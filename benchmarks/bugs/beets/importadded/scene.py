import os
import shutil
import sys
from types import SimpleNamespace

from rig import Library

MODIFIED = 1_000_000_000

# Stands in for a file system that can clone files.
sys.modules["reflink"] = SimpleNamespace(reflink=shutil.copyfile)


def import_by(**importing):
    library = Library("importadded", importing=importing)
    for number, path in enumerate(library.add_album()):
        os.utime(path, (MODIFIED + number, MODIFIED + number))
    return library.take_in("--noautotag"), library
