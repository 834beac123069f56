"""Drafts of Node scripts are proved, or not, in a real sandbox."""

SLUG = 'const text = process.argv[2];\nconsole.log(text.toLowercase().replace(/ /g, "-"));\n'


def test_a_misspelt_method_is_mended_and_proved(scripts):
    scripts.write("a.js", SLUG)
    scripts.run("node a.js 'A b'")
    [fix] = scripts.site.json("replay")["proposals"]
    assert (fix["proof"], fix["verdict"]) == ("reproduced", "pass"), fix["checks"]
