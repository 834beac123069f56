"""Attach labels to a note."""


def handle(text, labels=None):
    """Return the note with its labels, adding "question" if it ends with one."""
    labels = list(labels or [])
    if text.endswith("?"):
        labels.append("question")
    return {"text": text, "labels": labels}
