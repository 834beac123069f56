"""Code for the hosts that a profile alone cannot describe: a subclass of `base.Hook` for each."""
