"""Attach labels to a note."""


def handle(text, labels=[]):
    """Return the note with its labels, adding "question" if it ends with one."""
    if text.endswith("?"):
        labels.append("question")
    return {"text": text, "labels": labels}
