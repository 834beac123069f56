"""Coding agents that load SKILL.md folders, and their transcripts."""
