"""The programs that execute inside the sandbox. They need only the standard library.

`bootstrap` is process 1 and keeps the limits. It starts `supervisor`, which forks a `*_probe` for
each run. Only probes, and the modules named after their language, touch a skill's code.
"""
