"""One TOML profile for each built-in host, named as `--host` takes it.

Its keys are the fields of `selffix.core.settings.profiles.Host`. `python.toml` is a short example.
"""
