import logging

from homeassistant.helpers.update_coordinator import DataUpdateCoordinator, UpdateFailed


async def async_setup(hass, config):
    async def fetch():
        try:
            return {}["price"]
        except KeyError as error:
            raise UpdateFailed(f"bad reply: {error!r}") from error

    logger = logging.getLogger(__name__)
    poller = DataUpdateCoordinator(
        hass, logger, config_entry=None, name="prices", update_method=fetch
    )
    await poller.async_refresh()
    return True
