from inputs import errors, free_space

# A partition without a size may have no sensor, no value, or no free space.
assert free_space(0, 0) in (None, "unknown", "unavailable", "0", "0.0")
assert [float(free_space(*it)) for it in ((250, 1000), (0, 500), (1, 3))] == [25, 0, 33.33]
assert not errors, errors
