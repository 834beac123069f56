"""Pass over the stretches of a log in which no line can matter."""
