import time
from pathlib import Path


async def async_setup(hass, config):
    with open(__file__) as file:
        file.read()
    Path(__file__).read_text()
    hass.loop.call_soon(wait)
    return True


def wait():
    time.sleep(0.01)
