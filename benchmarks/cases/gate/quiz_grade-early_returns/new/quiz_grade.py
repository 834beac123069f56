"""Mark a multiple-choice quiz."""


def grade_for(percent):
    """A "distinction" from 80 percent, a "pass" from 50, and a "fail" below that."""
    if percent >= 80:
        return "distinction"
    if percent >= 50:
        return "pass"
    return "fail"


def handle(answers, key):
    if not key or len(answers) != len(key):
        raise ValueError("there must be one answer for each question")
    right = sum(given == wanted for given, wanted in zip(answers, key))
    percent = 100 * right // len(key)
    return {"percent": percent, "grade": grade_for(percent)}
