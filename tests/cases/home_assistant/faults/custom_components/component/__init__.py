async def async_setup(hass, config):
    return config["component"]["port"] > 0
