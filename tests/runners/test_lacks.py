"""What a script's output says that the sandbox lacks, in any language."""

import pytest
from selffix.runners.scripts import lack_in, variable_in


@pytest.mark.parametrize(
    ("said", "lack"),
    [
        ("/bin/sh: 1: jq: not found", "program jq"),
        ("a.sh: line 2: jq: command not found", "program jq"),
        ("spawnSync ffmpeg ENOENT", "program ffmpeg"),
        ("/usr/bin/env: 'deno': No such file or directory", "program deno"),
        ("Cannot find package 'zod' imported from /a.js", "package zod"),
        ("ModuleNotFoundError: No module named 'yaml'", "package yaml"),
        ("curl: (6) Could not resolve host: example.com", "network "),
        ("a.sh: 2: CITY: parameter not set", "variable CITY"),
        ("Please set WEATHER_CITY", "variable WEATHER_CITY"),
        ("No API_KEY", "variable API_KEY"),
        ("ENOENT: no such file or directory, open '/a.txt'", "file /a.txt"),
        ("cat: a.txt: No such file or directory", "file a.txt"),
        ("Cannot find module './a.js'", None),
        ("error: the following arguments are required: OUT_DIR", None),
    ],
)
def test_a_lack_is_named(said, lack):
    found = lack_in(said) or variable_in(said)
    assert (found and "{kind} {name}".format(**found)) == lack


@pytest.mark.parametrize("piece", ["a", "A", "A_", "ENOENT: ", "AB: parameter "])
def test_a_megabyte_on_one_line_does_not_stall_it(piece):
    said = piece * (1_000_000 // len(piece))
    assert (lack_in(said), variable_in(said)) == (None, None)
