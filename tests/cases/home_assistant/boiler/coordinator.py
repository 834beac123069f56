"""Poll the boiler."""

import logging
from datetime import timedelta

from homeassistant.helpers.aiohttp_client import async_get_clientsession
from homeassistant.helpers.update_coordinator import DataUpdateCoordinator

_LOGGER = logging.getLogger(__name__)


class BoilerCoordinator(DataUpdateCoordinator):
    def __init__(self, hass, entry):
        every = timedelta(seconds=2)
        super().__init__(hass, _LOGGER, config_entry=entry, name="boiler", update_interval=every)
        self.url = entry.data["url"]

    async def _async_update_data(self):
        response = await async_get_clientsession(self.hass).get(self.url)
        reply = await response.json()
        return reply["boiler"]
