from rig import Library


def import_untagged(*names):
    library = Library("fromfilename")
    for name in names:
        library.add_file(name)
    return library.take_in(), library
