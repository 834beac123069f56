"""The temperature that the boiler aims for."""

from homeassistant.components.number import NumberEntity
from homeassistant.helpers.update_coordinator import CoordinatorEntity


async def async_setup_entry(hass, entry, async_add_entities):
    async_add_entities([Target(entry.runtime_data)])


class Target(CoordinatorEntity, NumberEntity):
    _attr_name = "Boiler target"

    @property
    def native_value(self):
        return self.coordinator.data["status"]["target"]
