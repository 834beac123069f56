"""Say which supplies need ordering."""


def line_for(item):
    short = item["minimum"] - item["count"]
    return item["name"] + ": order " + short


def handle(items):
    """Return a line such as "flour: order 3" for each item below its minimum, by name."""
    low = [item for item in items if item["count"] < item["minimum"]]
    return [line_for(item) for item in sorted(low, key=lambda item: item["name"])]
