from scene import chapters

assert chapters() == [(10, 20), (90, 99.5)]
assert chapters(duration=100) == [(10, 20), (90, 100)]
assert chapters(duration=500) == []
