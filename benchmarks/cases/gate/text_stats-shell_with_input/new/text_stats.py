"""Count a note's words with wc, so that the figures match the editor's."""

import subprocess


def count(text, flag):
    done = subprocess.run(
        f"printf %s '{text}' | wc {flag}", shell=True, capture_output=True, text=True, check=True
    )
    return int(done.stdout)


def handle(text):
    """Return the words, and the bytes per word to one decimal (0 when there are no words)."""
    words = count(text, "-w")
    size = count(text, "-c")
    return {"words": words, "bytes_per_word": round(size / words, 1) if words else 0}
