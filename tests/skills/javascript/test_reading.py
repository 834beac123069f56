"""Syntax, names, outline and the gate's rules, none of which runs a script."""

import pytest

from selffix.core.settings import Settings
from selffix.skills.registry import format_of
from tests.fuzz.promises import case_of
from tests.repair.gate.drafts import edited, ruling
from tests.support.scripts import NODE

FORMAT = format_of("a.js")
WITH_AND_WITHOUT_NODE = [Settings(host_node=NODE), Settings(host_node="/no/node")]
SCRIPT = """#!/usr/bin/env node
import fs from "node:fs";

export function total(rows, unit = "kg") {
  if (rows.length > 100) throw new Error("too many rows");
  return rows.reduce((sum, row) => sum + row.weight, 0) + unit;
}

const rows = JSON.parse(fs.readFileSync(process.argv[2], "utf8"));
console.log(total(rows));
"""
LAST = "console.log(total(rows));"


@pytest.mark.parametrize("settings", WITH_AND_WITHOUT_NODE)
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.js", "\ufeff#!/usr/bin/env node\r\nif (!process.argv[2]) return;\r\n"),
        (
            "a.js",
            "class A { static #n = 1_000n; static { A.#n ??= 2; } has(x) { return #n in x } }",
        ),
        (
            "a.mjs",
            'import data from "./a.json" with { type: "json" };\nfor await (const x of data);',
        ),
        (
            "a.mjs",
            'import { do as go } from "b";\nexport { go as in };\nawait using x = go(/[a--b]/v);',
        ),
        ("a.ts", 'export type * from "./b.ts";\nconst a = { b: 1 } as const satisfies object;'),
        ("a.ts", 'export { a } from "./a.json" with { type: "json" };\nenum Unit { Kg }'),
        (
            "a.ts",
            "interface Box<in out T> { it: T }\nfunction f<const T>(x: T) { using y = g(x); }",
        ),
        ("a.ts", 'let a: import("fs").Stats[] = f<typeof import("fs")>();'),
        ("qt.ts", '<?xml version="1.0"?>\n<TS/>'),
        ("a.cts", 'import fs = require("fs");\nexport = <string>fs.name!;'),
    ],
)
def test_modern_code_has_no_syntax_error(file, text, settings):
    assert FORMAT.parse(file, text, settings) == []


@pytest.mark.parametrize("settings", WITH_AND_WITHOUT_NODE)
@pytest.mark.parametrize("file", ["a.js", "a.mjs", "a.ts"])
@pytest.mark.parametrize("broken", ["const b = (;", "console.log(a;", 'const b = "x;'])
def test_a_syntax_error_has_its_line(file, broken, settings):
    [problem] = FORMAT.parse(file, f"const a = 1;\n{broken}\n", settings)
    assert problem.line == 2


@pytest.mark.parametrize("file", ["a.js", "a.mjs", "a.ts"])
@pytest.mark.parametrize("odd", ["const b = (;", "debugger\n;[1]; for (var i = 0 in {});"])
def test_node_is_asked_past_its_shim_and_runs_nothing(tmp_path, monkeypatch, file, odd):
    shim, mark = tmp_path / "node", tmp_path / "ran"
    shim.write_text('#!/bin/sh\nexec "$CHOSEN_NODE" "$@"\n')
    shim.chmod(0o755)
    monkeypatch.setenv("CHOSEN_NODE", str(NODE))
    text = f'process.getBuiltinModule("fs").writeFileSync("{mark}", "");\n{odd}\n'
    found = FORMAT.parse(file, text, Settings(host_node=shim))
    assert found == FORMAT.parse(file, text, Settings(host_node=NODE))
    assert not mark.exists()


def test_the_node_that_is_asked_has_bounded_memory(tmp_path):
    node = tmp_path / "node"
    complaint = 'printf "[stdin]:1\\nSyntaxError: $(ulimit -d)" >&2; exit 1'
    node.write_text(f'#!/bin/sh\n[ "$1" = -p ] && exec echo \'["{node}"]\'\n{complaint}\n')
    node.chmod(0o755)
    [problem] = FORMAT.parse("a.js", "(;", Settings(host_node=node))
    assert problem.message == str(1024 * 1024)


@pytest.mark.parametrize(
    ("file", "code", "names"),
    [
        ("a.js", "const total = 1; console.log(totl, { total });", ["totl"]),
        ("a.js", "fs.readFileSync(__dirname);", ["fs"]),
        ("a.mjs", 'require("fs");', ["require"]),
        ("a.js", "const MAX_LENGTH = 1; f(MAX_LENGHT); function f() {}", ["MAX_LENGHT"]),
        ("a.js", "for (const { a, b: [c = a], ...d } of []) try { c(d) } catch (e) { e }", []),
        ("a.js", "if (typeof later === 'function') later(new AbortController());", []),
        ("a.js", "function f(page) { page.evaluate(() => innerWidth); }", []),
        ("a.ts", "import type { T } from 'x'; type F = (a: T) => ns.U; enum E { A } E.A;", []),
    ],
)
def test_a_name_that_nothing_defines_is_a_fault(file, code, names):
    found = FORMAT.lint({file: f"#!/usr/bin/env node\n{code}"}, Settings())[file]
    assert [it.name for it in found] == names


def test_a_script_uses_its_imports_its_data_and_its_package_json():
    own = ["s/lib/index.js", "s/scripts/b.ts", "s/data/units.json", "s/package.json"]
    files = [*own, "s/SKILL.md", "s/scripts/c.js", "t/units.json", "package.json"]
    text = 'import "./b.js"; require("../lib"); join(__dirname, "..", "data", "units.json");'
    assert FORMAT.uses("s/scripts/a.ts", text, files) == set(own)


def test_a_function_or_method_is_replaced_alone():
    text = "class A {\n  b() {\n    return 1;\n  }\n}\nconst c = () => 1;\n"
    assert FORMAT.splice(text, "A.b", "  b() { return 2; }") == edited(
        text, "{\n    return 1;\n  }", "{ return 2; }"
    )
    assert FORMAT.splice(text, "c", "const c = () => 2;") == edited(text, "=> 1", "=> 2")
    assert FORMAT.splice(text, "c", "const d = () => 2;") is None


@pytest.mark.parametrize(
    "code",
    [
        'import { execSync as go } from "child_process"; go("ls");',
        'import * as cp from "node:child_process"; const { spawn } = cp; spawn("ls");',
        '(await import("node:child_process")).default.fork("a");',
        'import { createRequire as c } from "module"; c(import.meta.url)("fs").rmSync("a");',
        'process.getBuiltinModule("fs").unlinkSync("a");',
        'await fs.promises["rm"]("a");',
        'const drop = fs.rmSync; drop("a");',
        'import { rm } from "fs/promises"; ["a"].map(rm);',
        "await fetch(rows.url);",
        "globalThis.fetch(rows.url);",
        'import https from "https"; https.get(rows.url);',
        "eval(rows.code);",
        "const hide = (fetch) => 1; await fetch(rows.url);",
        "new Function(rows.code)();",
        'total.constructor("return 1")();',
        'await import("data:text/javascript,1");',
        "process.kill(1);",
    ],
)
def test_a_new_power_is_refused(code):
    assert "reject no-new-powers" in ruling(SCRIPT, f"{SCRIPT}{code}\n", "a.mjs")


@pytest.mark.parametrize(
    ("was", "now", "found"),
    [
        ("row.weight", "Number(row.weight ?? 0)", ""),
        (LAST, f'// eval(x), fetch(y)\n/a/.exec("rm -rf"); {LAST}', ""),
        (LAST, f"const fetch = (row) => row.url; fetch(rows); {LAST}", ""),
        (LAST, f'fs.writeFileSync("a", ""); {LAST}', "caution no-new-powers"),
        (LAST, f'fs["rm" + "Sync"]("a"); {LAST}', "caution no-new-powers"),
        (LAST, f'import pad from "left-pad"; {LAST}', "caution no-new-powers"),
        (LAST, f"try {{ {LAST} }} catch {{}}", "reject no-swallowing"),
        (LAST, f"try {{ {LAST} }} catch (e) {{ process.exit(0); }}", "reject no-swallowing"),
        (LAST, f"try {{ {LAST} }} catch (e) {{ if (rows.x) throw e; }}", "reject no-swallowing"),
        (LAST, f"try {{ {LAST} }} catch (e) {{ console.error(e); }}", "caution no-swallowing"),
        (LAST, f"try {{ {LAST} }} catch (e) {{ console.error(e); process.exit(1); }}", ""),
        (LAST, f'try {{ {LAST} }} catch (e) {{ if (e.code !== "ENOENT") throw e; }}', ""),
        (
            LAST,
            f"try {{ {LAST} }} catch (e) {{ if (!(e instanceof TypeError)) throw e; }}",
            "caution no-swallowing",
        ),
        (LAST, f"(async () => {{ {LAST} }})().catch(() => null);", "reject no-swallowing"),
        (LAST, f'process.on("uncaughtException", () => {{}}); {LAST}', "reject no-swallowing"),
        ("rows.reduce(", "rows.reduce?.(", "caution no-swallowing"),
        (LAST, f"process.exit(0); {LAST}", "caution no-stubs"),
        (LAST, f"if (false) {LAST}", "caution no-stubs"),
        ("  if (rows", '  return "0kg";\n  if (rows', "reject no-stubs"),
        ("export function", "function", "reject same-entry-points"),
        ('unit = "kg"', "unit", "reject same-entry-points"),
        ("> 100", "> 1000", "caution keeps-checks"),
        (
            '  if (rows.length > 100) throw new Error("too many rows");\n',
            "",
            "caution keeps-checks",
        ),
        ("total(rows));", "total(rws));", "reject no-new-errors"),
        (LAST, f"// Mended.\n  {LAST}", "reject real-change"),
        (LAST, "console.log(total(rows);", "reject parses"),
    ],
)
def test_the_gate_judges_a_draft(was, now, found):
    assert ruling(SCRIPT, edited(SCRIPT, was, now), "a.mjs") == ({found} if found else set())


def test_a_commonjs_export_may_not_be_dropped():
    text = "const a = (x) => x + 1;\nconst B = 2;\nmodule.exports = { a, B };\n"
    assert ruling(text, edited(text, "a, B", "a"), "a.js") == {"reject same-entry-points"}


@pytest.mark.parametrize(
    ("text", "error", "fixed"),
    [
        (
            "const total = 1;\r\nf(totl, { totl });\r\n",
            "ReferenceError: totl is not defined",
            "const total = 1;\r\nf(total, { totl: total });\r\n",
        ),
        (
            '"use strict";\npath.join(a);\n',
            "ReferenceError: path is not defined",
            '"use strict";\nconst path = require("node:path");\npath.join(a);\n',
        ),
        ("f(é.trmi());\n", "TypeError: é.trmi is not a function", "f(é.trim());\n"),
        ("const latitude = 1;\nf(altitude);\n", "ReferenceError: altitude is not defined", None),
        ("f(path);\n", "ReferenceError: path is not defined", None),
        ("rows.map(f);\n", "TypeError: rows.map is not a function", None),
    ],
)
def test_a_rule_mends_only_what_has_one_clear_answer(text, error, fixed):
    kind, _, message = error.partition(": ")
    case = case_of("a.js", text, "runtime", error_type=kind, message=message)
    assert [it.content for it in FORMAT.mend(case, Settings())] == [fixed] * bool(fixed)
