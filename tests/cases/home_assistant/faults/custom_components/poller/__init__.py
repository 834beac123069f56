import logging

from homeassistant.helpers.update_coordinator import DataUpdateCoordinator


async def async_setup(hass, config):
    async def fetch():
        return {}["readings"]

    logger = logging.getLogger(__name__)
    poller = DataUpdateCoordinator(
        hass, logger, config_entry=None, name="meter readings", update_method=fetch
    )
    await poller.async_refresh()
    return True
