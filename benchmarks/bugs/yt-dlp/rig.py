"""yt-dlp, with answers in place of a network."""

import io
import json
from email.message import Message
from urllib.response import addinfourl

from yt_dlp import YoutubeDL


def downloader(pages, **options):
    """Each URL gets the page of the first key that it contains."""

    def urlopen(self, request):
        url = request if isinstance(request, str) else request.full_url
        page = next(pages[part] for part in pages if part in url)
        body = page if isinstance(page, str) else json.dumps(page)
        return addinfourl(io.BytesIO(body.encode()), Message(), url, 200)

    YoutubeDL.urlopen = urlopen
    return YoutubeDL({"simulate": True, "verbose": True} | options)
