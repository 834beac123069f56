"""How long to steep a pot of tea."""

STEEP_MINUTES = {"green": 2, "oolong": 3, "black": 4, "rooibos": 6}


def handle(tea, strong=False):
    minutes = STEEP_MINUTES.get(tea, 3)
    if strong:
        minutes = minuets + 1
    return f"Steep the {tea} tea for {minutes} minutes."
