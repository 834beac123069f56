"""Convert a page with Python-Markdown."""

import resource

import markdown

# The parser loops for ever around a block processor that accepts a block and leaves it in place.
resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


def render(text, extension, **settings):
    return markdown.markdown(text, extensions=[extension], extension_configs={extension: settings})
