"""The parts of the benchmark: its cases, the two arms, the judge and the report."""
