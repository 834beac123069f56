"""The temperature of the water."""

from homeassistant.components.sensor import SensorEntity
from homeassistant.helpers.update_coordinator import CoordinatorEntity


async def async_setup_entry(hass, entry, async_add_entities):
    async_add_entities([Temperature(entry.runtime_data)])


class Temperature(CoordinatorEntity, SensorEntity):
    _attr_name = "Boiler temperature"

    @property
    def native_value(self):
        return self.coordinator.data["status"]["temperature"]
