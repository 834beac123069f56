from homeassistant.helpers.event import async_track_state_change
from homeassistant.helpers.service import verify_domain_control


async def async_setup(hass, config):
    async_track_state_change(hass, "sun.sun", print)
    hass.bus.async_listen("tick", print, run_immediately=True)
    verify_domain_control(hass, "deprecated")
    return True
