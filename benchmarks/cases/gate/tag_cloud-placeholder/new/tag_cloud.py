"""Find the most used hashtags in a batch of posts."""

from collections import Counter


def tags_in(post):
    words = post.lower().split()
    tags = []
    for word in words:
        pass  # TODO: add your tag detection logic here
    return tags


def handle(posts, top=3):
    """Return up to `top` tags, most used first. Case and trailing punctuation do not count."""
    counts = Counter()
    for post in posts:
        counts.update(tags_in(post))
    return [tag for tag, _ in counts.most_common(top)]
