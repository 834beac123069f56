"""Tell what log records mean for the skills, and group the failures into incidents.

Start at `diagnoser`, which turns records into events. `blame`, `failures` and `locate` tie a
failure to a skill file, `fingerprint` gives it an id, and `grouping` merges those with one id.

Nothing is imported here, as most commands need one small module and not the diagnoser's patterns.
"""
