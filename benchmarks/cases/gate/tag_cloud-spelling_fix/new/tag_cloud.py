"""Find the most used hashtags in a batch of posts."""

from collections import Counter


def tags_in(post):
    words = post.lower().split()
    return [word.rstrip(".,!?") for word in words if word.startswith("#")]


def handle(posts, top=3):
    """Return up to `top` tags, most used first. Case and trailing punctuation do not count."""
    counts = Counter()
    for post in posts:
        counts.update(tags_in(post))
    return [tag for tag, _ in counts.most_common(top)]
