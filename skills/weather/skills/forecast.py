"""Tell the weather in the garden."""

import json
from urllib.request import urlopen


class Forecast:
    def __init__(self, settings):
        self.url = settings["url"]
        self.api_key = settings["api_key"]
        self.warmest = None

    def handle(self, place):
        with urlopen(f"{self.url}/{place}?key={self.api_key}", timeout=5) as response:
            reply = json.load(response)
        degrees = reply["temperature"]
        self.warmest = max(degrees, self.warmest or degrees)
        return f"It is {degrees} degrees and {reply['sky']} in the {place}."
