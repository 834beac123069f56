from .const import UNIT


async def async_setup(hass, config):
    return bool(UNIT)
