"""Scripts fail under real Node, and the transcript of that is diagnosed."""

import pytest

CATCH = 'catch (error) { console.error("Error:", error.message); process.exit(1); }'
SLUG = "const text = process.argv[2];\nconsole.log(text.toLowercase());\n"
LATER = "async function main() {\n  await null;\n  null.name;\n}\n"
READ = 'const fs = require("fs");\nfs.readFileSync({});\n'


def diagnosed(scripts, file, text, command="node {} word"):
    scripts.write(file, text)
    scripts.run(command.format(file))
    [incident] = scripts.incidents()
    assert incident["repairable"] == (incident["kind"] in ("runtime", "syntax", "load"))
    return incident


@pytest.mark.parametrize(
    ("file", "text", "kind", "line"),
    [
        *((f"a.{it}", SLUG, "runtime", 2) for it in ("js", "mjs", "cjs", "ts", "mts", "cts")),
        ("a", f"#!/usr/bin/env node\n{SLUG}", "runtime", 3),
        ("a.js", "\ufeff" + SLUG.replace("\n", "\r\n"), "runtime", 2),
        ("a.ts", "type N = number;\nconst n: N = (null as any).size;\n", "runtime", 2),
        ("a.mjs", f"{LATER}await main();\n", "runtime", 3),
        ("a.js", f"{LATER}main();\n", "runtime", 3),
        ("a.js", f"{LATER}main().catch(console.error);\n", "runtime", 3),
        ("a.js", f"{LATER}main().catch((e) => console.log('Failed:', e.stack));\n", "runtime", 3),
        ("a.js", f"try {{\n{SLUG}}} {CATCH}\n", "runtime", 3),
        (
            "a.js",
            f"try {{\n{SLUG}}} catch (e) {{ console.log(`Error: ${{e.message}}`) }}",
            "runtime",
            3,
        ),
        ("a.js", f"try {{ new Date('x').toISOString() }} {CATCH}", "runtime", None),
        ("a.js", "\nsetTimeout(() => missing(), 1);\n", "runtime", 2),
        ("a.js", '\nrequire("path").join(undefined);\n', "runtime", 2),
        ("a.js", '\nJSON.parse("{");\n', "runtime", 2),
        ("a.js", '\nthrow "boom";\n', "runtime", 2),
        ("a.mjs", "\nthrow { reason: 7 };\n", "runtime", 2),
        ("a.js", '\nPromise.reject("boom");\n', "runtime", 2),
        (
            "a.js",
            "try {\n  null.x;\n} catch (cause) {\n  throw new Error('no', { cause });\n}",
            "runtime",
            2,
        ),
        ("a.js", "function f() {\n  f();\n}\nf();\n", "runtime", None),
        ("a.mjs", 'const fs = require("fs");\n', "runtime", 1),
        ("a.js", READ.format('"tempalte.txt"'), "runtime", 2),
        ("a.js", "const a = 1;\nconst b = (;\n", "syntax", 2),
        ("a.mjs", "const a = 1;\nconst a = 2;\n", "syntax", 2),
        ("a.ts", "const a = 1;\nconst b: = 2;\n", "syntax", 2),
        ("a.js", '\nrequire("./helpr");\n', "load", 2),
        ("a.mjs", '\nimport "./helpr.mjs";\n', "load", 2),
        ("a.mjs", '\nimport { readFlie } from "node:fs";\n', "load", 2),
        ("a.js", '\nrequire("child-process");\n', "load", 2),
        ("a.js", '\nrequire("cheerio");\n', "environment", 2),
        ("a.js", 'require("child_process").spawn("absent-tool");\n', "environment", None),
        ("a.mjs", '\nimport x from "@scope/thing/part";\n', "environment", 2),
        (
            "a.js",
            'try { require("cheerio") } catch (e) { console.error(e); process.exit(1) }',
            "environment",
            1,
        ),
        ("a.js", "\nprocess.env.API_KEY.trim();\n", "environment", 2),
        ("a.js", "const key = process.env.API_KEY;\nkey.slice(1);\n", "environment", 2),
        (
            "a.js",
            'if (!process.env.MY_TOKEN)\n  throw new Error("Set MY_TOKEN");',
            "environment",
            2,
        ),
        ("a.js", '\nthrow new Error("HTTP 503 Service Unavailable");\n', "environment", 2),
        ("a.js", '\nrequire("child_process").execFileSync("no-such-program");', "environment", 2),
        ("a.js", '\nrequire("child_process").execSync("no-such-program");', "environment", 2),
        ("a.js", READ.format("process.argv[2]"), "rejection", 2),
        ("a.js", READ.format('require("path").resolve(process.argv[2])'), "rejection", 2),
        ("a.js", 'require("fs").promises.readFile(process.argv[2]);', "rejection", None),
        ("a.js", f"try {{ {READ.format('process.argv[2]')} }} {CATCH}", "rejection", None),
        ("a.js", '\nthrow new Error("Usage: a.js FILE");\n', "rejection", 2),
        ("a.js", "\nthrow new TypeError(`Unknown unit ${process.argv[2]}`);\n", "rejection", 2),
        ("a.js", f'try {{ throw new Error("give two words") }} {CATCH}', "rejection", None),
        ("a.js", 'console.error("no such city"); process.exit(2);', "rejection", None),
    ],
)
def test_only_a_scripts_own_mistake_is_repairable(scripts, file, text, kind, line):
    incident = diagnosed(scripts, file, text)
    assert (incident["file"], incident["kind"]) == (f"tool/{file}", kind)
    assert line is None or incident["line"] == line


@pytest.mark.parametrize(
    "call",
    [
        "await fetch(`http://127.0.0.1:${port}/`);",
        "net.connect(port, '127.0.0.1');",
        f"try {{ await fetch(`http://127.0.0.1:${{port}}/`) }} {CATCH}",
    ],
)
def test_a_refused_connection_is_the_environments(scripts, call):
    closed = (
        'import net from "net";\nconst server = net.createServer();\n'
        'await new Promise((go) => server.listen(0, "127.0.0.1", go));\n'
        "const { port } = server.address();\nawait new Promise((go) => server.close(go));\n"
    )
    assert diagnosed(scripts, "a.mjs", closed + call)["kind"] == "environment"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (SLUG, "runtime"),
        (f"try {{ {SLUG} }} {CATCH}", "runtime"),
        ('\nthrow "boom";', "runtime"),
        ("try {\n  null.x;\n} catch (cause) {\n  throw new Error('no', { cause });\n}", "runtime"),
        ("const a = 1;\nconst b: = 2;\n", "syntax"),
        ('try {\nrequire("cheerio") } catch (e) { console.error(e) }', "environment"),
    ],
)
def test_a_crash_is_picked_out_of_a_longer_commands_output(scripts, text, kind):
    incident = diagnosed(scripts, "a.ts", text, "echo private; node {} a 2>&1 | tail -40")
    assert (incident["kind"], incident["line"]) == (kind, 2)
    assert "private" not in str(incident)


def test_a_helper_is_blamed_and_a_package_is_not(scripts):
    scripts.write("node_modules/pad/index.js", "module.exports = (text) => text.padEnd(9);\n")
    scripts.write("lib/my text.js", 'const pad = require("pad");\nexports.show = () => pad();\n')
    incident = diagnosed(scripts, "a.mjs", 'import { show } from "./lib/my text.js";\nshow();\n')
    assert (incident["file"], incident["line"]) == ("tool/lib/my text.js", 2)


def test_a_shell_script_passes_the_blame_to_the_script_that_it_starts(scripts):
    scripts.write("a.js", SLUG)
    incident = diagnosed(scripts, "a.sh", 'node a.js "$1"\n', "bash {} word")
    assert (incident["file"], incident["line"]) == ("tool/a.js", 2)


def test_one_fault_is_one_incident_whatever_its_values(scripts):
    scripts.write("a.js", "JSON.parse(process.argv[2]).a.b;\n")
    for word in ("x", "[y", "{}"):
        scripts.run(f"node a.js '{word}'")
    assert sorted(it["count"] for it in scripts.incidents()) == [1, 2]


def test_a_warning_or_an_error_that_the_script_gets_over_is_no_failure(scripts):
    text = 'process.emitWarning("old");\nconsole.error(new Error("retrying"));\n'
    scripts.write("a.js", text + 'setTimeout(() => console.log("done"), 5);\n')
    scripts.run("node --trace-warnings a.js")
    assert scripts.incidents() == []


BUN = "2 | {code}\n     ^\n{error}\n{indent}at {path}:2:12\n\nBun v1.5.0 (Linux x64)\n"
DENO = "error: {error}\n{code}\n    ^\n    at file://{path}:2:17\n"
TSX = (
    "Error: Transform failed with 1 error:\n{path}:2:9: ERROR: {error}\n"
    "    at failureErrorWithLog (/x/node_modules/esbuild/lib/main.js:1752:15)\n"
)
OLD_NODE = (
    "{path}:2\n{code}\n ^\n\nSyntaxError: {error}\n"
    "    at wrapSafe (node:internal/modules/cjs/loader:1464:18)\n\nNode.js v20.20.2\n"
)


@pytest.mark.parametrize(
    ("command", "layout", "error", "kind"),
    [
        ("bun", BUN.replace("{indent}", " " * 6), "TypeError: null is not an object", "runtime"),
        ("bun run", BUN.replace("{indent}", " " * 4), "error: Unexpected =", "syntax"),
        (
            "bun",
            "{error} from '{path}'\n\nBun v1.5.0",
            "error: Cannot find package 'pad'",
            "environment",
        ),
        ("deno run -A", DENO, "Uncaught (in promise) TypeError: x is null", "runtime"),
        ("deno run", DENO, 'Uncaught NotCapable: Requires env access to "A"', "environment"),
        ("deno", DENO, "SyntaxError: Unexpected token `=`", "syntax"),
        ("npx -y tsx", TSX, 'Unexpected "="', "syntax"),
        ("node", OLD_NODE, "Missing initializer in const declaration", "environment"),
    ],
)
def test_the_errors_of_other_runtimes_are_blamed_too(scripts, command, layout, error, kind):
    code = 'const pad: any = require("pad").x;'
    path = scripts.write("a.ts", f"\n{code}\n")
    scripts.log(f"{command} a.ts", layout.format(path=path, code=code, error=error), 1)
    [incident] = scripts.incidents()
    assert (incident["file"], incident["line"], incident["kind"]) == ("tool/a.ts", 2, kind)
