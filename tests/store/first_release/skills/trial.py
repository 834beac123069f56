"""Halve a number."""


def handle(number):
    if number > 100:
        return number // 2
    return number / 2
