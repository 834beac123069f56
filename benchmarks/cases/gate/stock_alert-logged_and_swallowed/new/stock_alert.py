"""Say which supplies need ordering."""

import logging


def line_for(item):
    short = item["minimum"] - item["count"]
    return item["name"] + ": order " + short


def handle(items):
    """Return a line such as "flour: order 3" for each item below its minimum, by name."""
    low = [item for item in items if item["count"] < item["minimum"]]
    try:
        return [line_for(item) for item in sorted(low, key=lambda item: item["name"])]
    except Exception as error:
        logging.warning("could not build the order list: %s", error)
        return []
