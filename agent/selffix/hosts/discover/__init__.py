"""Look at a host's folder and guess the settings that selffix needs for it."""
