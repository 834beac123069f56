"""Have gallery-dl list the files of a URL, with answers in place of a network."""

import contextlib
import sys
import tempfile

import gallery_dl
from fake_web import serve


def run(url, pages, *options):
    """Return the exit status and the addresses of the files. The log goes to stderr."""
    serve(pages)
    sys.argv = ["gallery-dl", "--verbose", "--get-urls", "--sleep-request", "0", *options, url]
    with tempfile.TemporaryFile("w+") as printed, contextlib.redirect_stdout(printed):
        status = gallery_dl.main()
        printed.seek(0)
        return status, printed.read().split()


def files(url, pages, *options):
    """Require the run to succeed, and return the addresses."""
    status, found = run(url, pages, *options)
    assert not status, status
    return found
