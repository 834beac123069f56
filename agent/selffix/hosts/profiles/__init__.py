"""One TOML profile for each built-in host, named as `--host` takes it.

Its keys are the fields of `selffix.core.settings.profiles.Host`. With `extends`, it starts from
another profile, and each key that it gives replaces that one's. `python.toml` is a plain example.
"""
