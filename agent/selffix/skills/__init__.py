"""The skills folder, and a package for each language that skills are written in.

`catalog` lists a folder's skills. Each language implements `format`, which says how to add one, and
is reached through `registry`. The other modules are what the languages share.
"""
