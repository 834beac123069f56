"""Page through search results."""


def handle(results, per_page=20):
    """Return how many pages are needed. A partly filled page counts."""
    if per_page < 1:
        raise ValueError("per_page must be positive")
    return (results + per_page - 1) // per_page
