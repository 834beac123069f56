FILES = {
    "tox.ini": """\
[tox]
envlist = unit, lint, old

[gh-actions]
python =
    3.11: unit, lint
    3.7: old

[testenv]
skip_install = true
list_dependencies_command = python -V
commands = python -c "open('{envname}.ran', 'w')"
"""
}
