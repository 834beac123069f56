"""Answers to the `requests` library, in place of a network."""

import io
import json

import requests


def serve(pages):
    """Answer each URL with the page of the first key that it contains, or else with a 404."""

    def send(adapter, request, **options):
        page = next((pages[part] for part in pages if part in request.url), None)
        response = requests.Response()
        response.status_code = 404 if page is None else 200
        page = {"message": "Not found."} if page is None else page
        response.raw = io.BytesIO((page if isinstance(page, str) else json.dumps(page)).encode())
        response.url, response.request, response.encoding = request.url, request, "utf-8"
        return response

    requests.adapters.HTTPAdapter.send = send
