"""Which exceptions are captured, by a real host under each Python."""

import pytest

WAYS = """
    import asyncio, contextlib, logging, traceback
    log = logging.getLogger("skill")

    def plain():
        return {}["plain"]
    def threaded():
        return {}["threaded"]
    def pooled():
        return {}["pooled"]
    async def coroutine():
        await asyncio.sleep(0)
        return {}["coroutine"]
    async def task():
        return {}["task"]
    def generator():
        yield 1
        yield {}["generator"]
    def one_line():
        try:
            {}["one line"]
        except KeyError as error:
            log.warning(f"no answer: {error}")
    def by_a_helper():
        try:
            {}["by a helper"]
        except KeyError:
            complain()
    def complain():
        log.error("it failed")
    def printed():
        try:
            {}["printed"]
        except KeyError:
            traceback.print_exc()
    def worded():
        try:
            {}["worded"]
        except KeyError as error:
            words = f"it failed: {error}"
            if words:
                print(words)
    def logged_and_raised():
        try:
            {}["logged and raised"]
        except KeyError:
            log.exception("it failed")
            raise
    in_a_lambda = lambda: {}["in a lambda"]
"""

LOGS = "import skill\ntry:\n    {}\nexcept Exception:\n    logging.exception('no')"

SILENT = """
    import asyncio, contextlib, logging

    def fails():
        return {}["key"]
    async def fails_later():
        return {}["key"]
    def handled():
        try:
            fails()
        except KeyError:
            logging.debug("none yet", exc_info=True)
            logging.warning("using the default")
        try:
            fails()
        except KeyError as error:
            logging.log(logging.DEBUG, "none yet: %s", error)
            contextlib.error = print
            contextlib.error("Please type a number")
        with contextlib.suppress(KeyError):
            list(map(lambda _: fails(), [1]))
    async def awaited():
        with contextlib.suppress(KeyError):
            await asyncio.create_task(fails_later())
        try:
            await asyncio.get_running_loop().run_in_executor(None, fails)
        except KeyError:
            pass
    @contextlib.contextmanager
    def around():
        yield
    class Odd:
        def __getattr__(self, name):
            raise AttributeError(name)
        def __getitem__(self, index):
            return [1][index]
        def __next__(self):
            raise StopIteration
"""


def test_each_way_to_fail_is_captured_once(any_host):
    any_host.run(
        """
        import skill
        from concurrent.futures import ThreadPoolExecutor
        for it in ("plain", "one_line", "by_a_helper", "printed", "worded", "logged_and_raised"):
            call(getattr(skill, it))
        call(list, skill.generator())
        thread = threading.Thread(target=skill.threaded)
        thread.start(), thread.join()
        ThreadPoolExecutor().submit(skill.pooled).exception()
        async def main():
            await asyncio.wait([asyncio.create_task(skill.task())])
            await skill.coroutine()
        call(asyncio.run, main())
        try:
            skill.in_a_lambda()
        except KeyError:
            logging.exception("a skill failed")
        """,
        WAYS,
    )
    keys = "plain,threaded,pooled,coroutine,task,generator,one line,by a helper,printed,in a lambda"
    assert sorted(any_host.errors) == sorted(
        f"KeyError: '{key}'" for key in (*keys.split(","), "worded", "logged and raised")
    )


def test_what_a_skill_handles_in_silence_or_python_expects_is_not(any_host):
    any_host.run(
        """
        import skill
        skill.handled()
        asyncio.run(skill.awaited())
        odd = skill.Odd()
        assert not hasattr(odd, "x") and list(odd) == [1] and next(odd, 2) == 2
        def hosts_own():
            with skill.around():
                1 / 0
        call(hosts_own)
        """,
        SILENT,
    )
    assert any_host.records == []


def test_an_error_from_a_future_is_written_before_the_hosts_line_about_it(any_host):
    done = any_host.run(
        """
        import skill
        from concurrent.futures import ThreadPoolExecutor
        class Peek(logging.Handler):
            def emit(self, record):
                print(open("record.jsonl").read())
        logging.getLogger("host").addHandler(Peek())
        try:
            ThreadPoolExecutor().submit(skill.pooled).result()
        except KeyError:
            logging.getLogger("host").error("a call failed")
        """,
        WAYS,
    )
    assert "KeyError: 'pooled'" in done.stdout
    assert any_host.errors == ["KeyError: 'pooled'"]


def test_a_failure_that_is_gathered_and_never_logged_is_not(host):
    skill = """
        import asyncio
        async def one():
            return {}["key"]
        async def both():
            return await asyncio.gather(one(), return_exceptions=True)
    """
    host.run("import skill; asyncio.run(skill.both())", skill)
    assert host.records == []


@pytest.mark.parametrize(
    ("skill", "kind", "line"),
    [("x = 1\ny = nothing\n", "load", 2), ("x = 1\n\ndef f(:\n    pass\n", "syntax", 3)],
)
def test_a_failure_to_load_is_one_incident_with_the_hosts_own_traceback(
    any_host, skill, kind, line
):
    any_host.run("try:\n    import skill\nexcept Exception:\n    logging.exception('no')", skill)
    assert len(any_host.failures) == 1
    (incident,) = any_host.site.json("diagnose")["incidents"]
    assert (incident["kind"], incident["line"], incident["count"]) == (kind, line, 1)


def test_a_skill_that_is_a_script_in_a_child_process_is_captured(any_host):
    skill = "def main(names):\n    return names[3]\nmain(['a'])\n"
    any_host.run("import subprocess; subprocess.run([sys.executable, 'skills/skill.py'])", skill)
    assert any_host.values() == {"names": "['a']"}


def test_a_wrapped_error_has_the_frames_of_its_cause_and_one_incident(any_host):
    skill = """
        def parse(reply):
            return reply["a"][
                "b"
            ]
        def handle(reply):
            try:
                return parse(reply)
            except KeyError as error:
                raise RuntimeError(f"bad reply: {error}") from error
    """
    code = LOGS.format("skill.handle({'a': {}})")
    any_host.run(code, skill)
    (incident,) = any_host.site.json("diagnose")["incidents"]
    assert [it["function"] for it in incident["values"]] == ["handle", "parse"]
    assert incident["count"] == 1


def test_the_line_that_a_skill_logs_and_its_capture_are_one_incident(host):
    host.run("import skill; skill.one_line(); skill.by_a_helper()", WAYS)
    found = host.site.json("diagnose")["incidents"]
    assert sorted((it["summary"], it["count"]) for it in found) == [
        ("KeyError: 'by a helper'", 1),
        ("KeyError: 'one line'", 1),
    ]


def test_a_secret_in_the_failing_line_is_masked_and_leaves_the_incident_one(host):
    skill = 'def handle(reply):\n    return dict(password="plum-tree-9", a=reply["a"])\n'
    code = LOGS.format("skill.handle({})")
    host.run(code, skill)
    assert "plum-tree-9" not in host.file.read_text()
    assert len(host.site.json("diagnose")["incidents"]) == 1


def test_a_storm_writes_a_few_captures_and_an_exact_count(any_host):
    any_host.run("import skill\nfor _ in range(5000): call(skill.plain)", WAYS)
    assert sum(bool(it["capture"].get("frames")) for it in any_host.records) == 3
    assert any_host.file.stat().st_size < 30_000
    assert [it["count"] for it in any_host.site.json("diagnose")["incidents"]] == [5000]


def test_the_count_is_written_although_the_host_never_exits_in_order(host):
    code = """
        import os, skill, time
        for _ in range(10): call(skill.plain)
        while '"count"' not in open("record.jsonl").read(): time.sleep(0.05)
        os._exit(0)
    """
    host.run(code, WAYS)
    assert sum(it.get("count", 1) for it in host.failures) == 10


def test_a_full_file_is_moved_aside_and_both_stay_private(host):
    host.file.write_bytes(b"\n" * 10 * 1024 * 1024)
    host.file.chmod(0o644)
    host.run("import skill; call(skill.plain); call(skill.threaded)", WAYS)
    assert host.errors == ["KeyError: 'threaded'"]
    kept = (host.file, host.file.with_suffix(".jsonl.1"))
    assert [it.stat().st_mode & 0o777 for it in kept] == [0o600, 0o600]


def test_a_slip_in_the_handler_that_logged_an_error_is_a_failure_of_its_own(any_host):
    skill = """
        import logging
        def slips():
            try:
                {}["first"]
            except KeyError:
                logging.exception("failed")
                return 1 / 0
        def wraps():
            try:
                {}["wrapped"]
            except KeyError as error:
                logging.exception("failed")
                raise ValueError("no") from error
    """
    any_host.run("import skill; call(skill.slips); call(skill.wraps)", skill)
    kinds = [it.partition(":")[0] for it in any_host.errors]
    assert kinds == ["KeyError", "ZeroDivisionError", "KeyError"]


def test_errors_with_notes_are_each_counted_once(host):
    skill = """
        def noted():
            try:
                {}["noted"]
            except KeyError as error:
                error.add_note("by the skill")
                raise
        def plain():
            {}["plain"]
    """
    code = """
        import skill
        try:
            skill.plain()
        except KeyError as error:
            error.add_note("by the host")
            logging.exception("failed")
        for _ in range(50): call(skill.noted)
    """
    host.run(code, skill)
    assert host.errors.count("KeyError: 'plain'") == 1
    assert sum(it.get("count", 1) for it in host.failures) == 51
