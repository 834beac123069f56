import logging

from homeassistant.helpers.update_coordinator import DataUpdateCoordinator, UpdateFailed


async def async_setup(hass, config):
    async def fetch():
        raise UpdateFailed("Cannot connect to host 127.0.0.1:9 ssl:default")

    logger = logging.getLogger(__name__)
    poller = DataUpdateCoordinator(
        hass, logger, config_entry=None, name="pump", update_method=fetch
    )
    await poller.async_refresh()
    return True
