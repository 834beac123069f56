import json
import re

from tests.support.site import DIVIDES, GUARDED, ZERO, Beats

TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\S*")
IN_UTC = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6})?Z")


def times_in(value, name=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from times_in(item, f"{name.rpartition('.')[2]}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from times_in(item, name)
    elif isinstance(value, str) and TIME.fullmatch(value):
        yield name, value


def test_every_time_is_in_utc_whatever_the_zone_of_the_log(site):
    site.configure(sandbox="none")
    id = site.propose()
    site.write("share.py", GUARDED)
    beats = Beats(site)
    site.write("share.py", DIVIDES)
    beats.beat()
    error = site.traceback("share.py", "total / people", ZERO)
    site.call("share", 1, 0, error=error, time="2099-03-01T10:00:00+05:30")
    beats.until(lambda: any(it["change"] for it in site.incidents()))
    [incident] = [it for it in site.incidents() if it["change"]]
    assert incident["first_seen"] == "2099-03-01T04:30:00Z"

    bundle = site.folder / site.json("bundle", incident["id"])["path"]
    commands = ("history", f"show {id}", "status", "report", "trail", "diagnose host.log")
    shown = [json.loads(bundle.read_text()), *(site.json(*it.split()) for it in commands)]
    times = list(times_in(shown))
    assert {"proposals.created", "change.time", "incident.last_seen"} <= dict(times).keys()
    assert [found for found in times if not IN_UTC.fullmatch(found[1])] == []
