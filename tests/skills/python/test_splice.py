import pytest

from selffix.skills.python.format import PythonFormat

splice = PythonFormat().splice
APP = """\
import os

LIMIT = 1


class App:
    @command
    def go(self):
        return 1

    def stay(self):
        return 0
"""


@pytest.mark.parametrize(
    "replacement",
    [
        "def go(self):\n    return 2",
        "    @command\n    def go(self):\n        return 2\n",
        "def go(self):\r\n\treturn 2\r\n",
        "import os\nclass App:\n  def go(self):\n    return 2\n  def stay(self): ...\n",
        "def go(self):\n    return 2\n\nresult = App().go()\nprint(result)\n",
    ],
)
@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        lambda text: text.replace("    ", "\t"),
    ],
)
def test_a_method_is_fitted_to_the_file(replacement, saved):
    assert splice(saved(APP), "App.go", replacement) == saved(APP.replace("return 1", "return 2"))


def test_imports_constants_and_helpers_go_where_they_belong():
    replacement = (
        "import os, re\nLIMIT = 2\ndef _free():\n    return 3\n"
        "def go(self):\n    return 2\ndef _own(self):\n    return 4\n"
    )
    assert splice(APP, "App.go", replacement) == (
        APP.replace("os\n", "os\nimport re\n")
        .replace("LIMIT = 1", "LIMIT = 2")
        .replace("class", "def _free():\n    return 3\n\n\nclass")
        .replace("return 1\n", "return 2\n\n    def _own(self):\n        return 4\n")
    )


def test_the_inside_of_a_string_is_not_indented():
    spliced = splice(APP, "App.go", 'def go(self):\n    return """a\nb"""')
    assert spliced == APP.replace("return 1", 'return """a\nb"""')


def test_the_file_need_not_parse():
    assert splice(APP.replace("return 1", "return (1"), "App.go", "def go(self):\n return 1") == APP


def test_a_getter_is_told_from_its_setter():
    text = "class A:\n @property\n def x(self):\n  return 1\n @x.setter\n def x(self, v):\n  pass\n"
    assert splice(text, "A.x", "@property\ndef x(self):\n return 2") == text.replace("1", "2")


@pytest.mark.parametrize(
    ("name", "replacement"),
    [
        ("App.go", "def other(self): pass"),
        ("App.go", "I would return 2."),
        ("no", "def no(): pass"),
    ],
)
def test_both_must_hold_the_definition(name, replacement):
    assert splice(APP, name, replacement) is None
