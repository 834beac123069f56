def setup(hass, config):
    hass.bus.async_fire("ready")
    return True
