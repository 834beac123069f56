"""The skills folder, and a package for each language that skills are written in."""
