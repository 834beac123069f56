"""The share of each person; with no people, 0."""


def handle(total, people):
    return total / people if people else 0
