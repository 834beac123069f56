"""The hosts that selffix knows: the programs that load skills.

To add a host:

- write `profiles/NAME.toml`, with the patterns of its log. That alone makes `--host NAME` work;
- if patterns cannot say it all, add a `Hook` in `hooks/NAME.py` and name it in the profile;
- for `selffix init` to recognise its folder, add a function in `discover/programs.py` and list it
  in `discover/discovery.py`.
"""
