from selffix.diff import unified_diff  # noqa
