"""The hook for coding agents that load SKILL.md folders. Start at `hook`."""
