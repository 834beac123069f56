from hosting import diagnostics

diagnostics("pydocstyle", "def total():\n    return 3\n")
