"""The hosts that selffix knows: a TOML profile each, and a hook for what data cannot say."""
