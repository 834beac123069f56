"""Print the figures of docs/figures.md: python -m tests.detect.diagnose.measure_trends"""

from selffix.core.records.traffic import hit_of
from selffix.core.settings import Settings
from selffix.detect.diagnose.trends import CallHistory, Trends, measures
from selffix.sidecar.trends import CHANCE_OF_FALSE_ALARM
from tests.support.traffic import SHAPES, calls, events

SETTINGS = Settings()
RATES = (0.02, 0.05, 0.15, 0.3)


def diagnosed(made):
    trends = Trends(SETTINGS)
    for event in events(made):
        trends.see(event)
    return bool(trends.incidents())


def first_raised(made):
    """The number of the call at which a look after every call first sees a rise."""
    history, looked, least = CallHistory(detail=4), {}, SETTINGS.trends.min_calls
    for number, event in enumerate(events(made)):
        history.add(event, hit_of(event))
        history.settle()
        for measure in measures(SETTINGS):
            for series in history.of(measure).values():
                last, looked[measure.name] = looked.get(measure.name, 0), series.count
                new = last != series.count
                if new and series.rise(measure, least, CHANCE_OF_FALSE_ALARM, last):
                    return number
    return None


def slowing(before, after, seeds):
    return [
        calls(before, shape=shape, seed=seed) + calls(after, shape=shape, slower=3, seed=seed)
        for shape in SHAPES
        for seed in range(seeds)
    ]


def erring(before, after, seeds):
    return [
        calls(before, errors=0.02, seed=seed) + calls(after, errors=0.25, seed=seed)
        for seed in range(seeds)
    ]


def main():
    steady = [
        diagnosed(calls(size, shape=shape, errors=rate, seed=f"{seed}{shape}"))
        for size, seeds in ((40, 40), (100, 40), (200, 40), (1000, 5))
        for shape in SHAPES
        for rate in RATES
        for seed in range(seeds)
    ]
    print(f"diagnose: {sum(steady)} false alarms in {len(steady)}")
    for half in (20, 50, 100):
        slower = sum(map(diagnosed, slowing(half, half, 25)))
        worse = sum(map(diagnosed, erring(half, half, 100)))
        print(f"diagnose, {2 * half} calls: slower {slower}%, more errors {worse}%")
    runs = (calls(10_000, shape=s, errors=rate) for s, rate in zip(SHAPES, RATES, strict=True))
    print("watch, false alarms in 4 x 10,000 calls:", sum(map(bool, map(first_raised, runs))))
    print("watch, slower: within", max(map(first_raised, slowing(300, 400, 5))) - 299)
    print("watch, more errors: within", max(map(first_raised, erring(300, 600, 20))) - 299)


if __name__ == "__main__":
    main()
