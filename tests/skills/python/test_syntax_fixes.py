import pytest

from selffix.skills.python.fixers.syntax import without_slips

F = "def f(a, b):\n"


@pytest.mark.parametrize(
    ("broken", "right"),
    [
        ("if a  # why\n    b()\n", "if a:  # why\n    b()\n"),
        (F + "    if a return b\n", F + "    if a: return b\n"),
        (F + "    print(len(a)\n    b()\n", F + "    print(len(a))\n    b()\n"),
        (F + "    print(round(a, 2)\n", None),
        (F + "    b.append(abs(a)))\n", F + "    b.append(abs(a))\n"),
        ("def f(callback):\n    len(callback))\n", None),
        (F + "    return len(a))\n", F + "    return len(a)\n"),
        (F + "    return a[0)\n", F + "    return a[0]\n"),
        (F + "    return round(a / b, 2\n", None),
        (F + "    return max(a + b\n", None),
        (F + "    return a + b) * 2\n", None),
        (F + "    x = max(a),\n        b)\n", None),
        ("X = {\n    1: 2,\n\nY = 1\n", "X = {\n    1: 2,\n}\n\nY = 1\n"),
        ('print("hello there)\n', 'print("hello there")\n'),
        ("x = \"hello'\n", 'x = "hello"\n'),
        ("x = 'it's'\n", None),
        ("x = 'ends in a space \n", None),
        (F + '    print("a, b)\n', None),
        ('def f():\n    """Open.\n    return 1\n', None),
        (
            'X = {\n  "a": "x"\n  "b": 2\n  "c": 3\n}\n',
            'X = {\n  "a": "x",\n  "b": 2,\n  "c": 3\n}\n',
        ),
        (F + "    return (a\n        b)\n", None),
        (F + "    if a = b: pass\n", F + "    if a == b: pass\n"),
        (F + "    while a = b.read(): pass\n", None),
        (F + "    if a => 1 and b =< 2: pass\n", F + "    if a >= 1 and b <= 2: pass\n"),
        ("f = x => x + 1\n", None),
        ("if 1: pass\nelse if 2\n    pass\n", "if 1: pass\nelif 2:\n    pass\n"),
        ("improt os\n" + F + "    retrun a\n", "import os\n" + F + "    return a\n"),
        ('print "a", 1  # c\n', 'print("a", 1)  # c\n'),
        ('print "a",\n', None),
        ('print "a"\nprint\n', None),
        ("try: 1\nexcept OSError, e: 2\n", "try: 1\nexcept OSError as e: 2\n"),
        ("try: 1\nexcept OSError, KeyError:\n 2\n", "try: 1\nexcept (OSError, KeyError):\n 2\n"),
        ("x = \u201cit\u2019s\u201d + '\u201c'\n", "x = \"it\u2019s\" + '\u201c'\n"),
        ("\u201c\u201c\u201cDoc.\u201d\u201d\u201d\n", '"""Doc."""\n'),
        ("if 1:\n\u00a0\u00a0x =\u00a0'\u00a0'\n", "if 1:\n  x = '\u00a0'\n"),
        ("```python\nx = 1\n```\n", "x = 1\n"),
        ("```python\n```\n", None),
        (F + "    a()\n   b()\n", F + "    a()\n    b()\n"),
        (F + "    a()\n        b()\n    a()\n", F + "    a()\n    b()\n    a()\n"),
        (F + "return a\n\ndef g(): pass\n", F + "    return a\n\ndef g(): pass\n"),
        (F + "    if a:\n        a()\n      b()\n    b()\n", None),
        (F + "    if a:\n    a()\n    b()\n", None),
        (F + "    a()\n\treturn b\n", F + "    a()\n    return b\n"),
        (F + "    if a:\n        a()\n\tb()\n", None),
        (F, None),
        ("return 1\n", None),
        ("type X = int\n", None),
        ("x = 1\0\n", None),
    ],
)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"]
)
def test_a_slip_is_mended_only_if_it_has_one_reading(broken, right, saved):
    assert without_slips(saved(broken), (3, 11))[0] == saved(right or broken)


def test_each_slip_is_named_with_its_line():
    assert without_slips("def f(a)\n    len(a\n   retrun a") == (
        "def f(a):\n    len(a)\n    return a",
        [
            "a missing colon on line 1",
            "an unclosed `(` on line 2",
            "`retrun` for `return` on line 3",
            "wrong indentation on line 3",
        ],
    )
