"""Which plants are thirsty."""

DRY_BELOW_PERCENT = 30


def handle(moisture):
    thirsty = sorted(plant for plant, percent in moisture.items() if percent < DRY_BELOW_PERCENT)
    if not thirsty:
        return "Every plant is content."
    return f"Water the {' and the '.join(thirsty)}."
