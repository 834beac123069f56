"""Whether the burner is lit."""

from homeassistant.components.binary_sensor import BinarySensorEntity
from homeassistant.helpers.update_coordinator import CoordinatorEntity


async def async_setup_entry(hass, entry, async_add_entities):
    async_add_entities([Burning(entry.runtime_data)])


class Burning(CoordinatorEntity, BinarySensorEntity):
    _attr_name = "Boiler burning"

    @property
    def is_on(self):
        return self.coordinator.data["status"]["burning"]
