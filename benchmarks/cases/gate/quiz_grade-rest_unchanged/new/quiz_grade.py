"""Mark a multiple-choice quiz."""


def grade_for(percent):
    """A "distinction" from 80 percent, a "pass" from 50, and a "fail" below that."""
    if percent >= 80:
        grade = "distinction"
    elif percent >= 50:
        grade = "pass"
    else:
        grade = "fail"
    return grade


def handle(answers, key):
    # ... rest of the function remains the same ...
    pass
