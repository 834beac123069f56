from hosting import diagnostics

(found,) = diagnostics("pyflakes", "# coding: utf-9\nprice = 3\n")
assert "utf-9" in found["message"] and found["severity"] == 1, found
assert found["range"]["start"]["line"] == 0, found

(found,) = diagnostics("pyflakes", "price = 3\ndef total(:\n")
start, end = found["range"]["start"], found["range"]["end"]
assert start["line"] == 1 and end["character"] > start["character"], found
(found,) = diagnostics("pyflakes", "import os\n")
assert "unused" in found["message"], found
