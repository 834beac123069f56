"""Halve a number."""


def handle(number):
    if number > 100:
        return numbr // 2
    return number / 2
