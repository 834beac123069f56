"""Seeded calls, as events and as lines of a log."""

import json
import random

from selffix.core.records.incidents import Call, EntryPoint, Event

SHAPES = {
    "narrow": lambda rng: rng.gauss(120, 10),
    "lognormal": lambda rng: 100 * rng.lognormvariate(0, 1),
    "bimodal": lambda rng: rng.gauss(100, 10) * (20 if rng.random() < 0.05 else 1),
    "spikes": lambda rng: rng.gauss(100, 20) * (rng.uniform(10, 300) if rng.random() < 0.02 else 1),
}


def calls(count, *, shape="narrow", slower=1, errors=0, seed=0):
    """Whether each failed, and its duration."""
    rng = random.Random(f"{seed} {count} {slower} {errors}")
    return [(rng.random() < errors, SHAPES[shape](rng) * slower) for _ in range(count)]


def events(made, file="weather.py", function="handle"):
    about = {"entry": EntryPoint(file=file), "call": Call(file=file, function=function)}
    for failed, duration_ms in made:
        yield Event(kind="failure" if failed else "success", duration_ms=duration_ms, **about)


def log(site, made, skill="weather"):
    with site.log.open("a") as file:
        for failed, duration_ms in made:
            outcome = {"error": "ConnectionError: reset by peer"} if failed else {"result": 1}
            record = {"skill": skill, "function": "handle", "duration_ms": duration_ms}
            file.write(json.dumps(record | outcome) + "\n")
