from homeassistant.components.sensor import SensorEntity


async def async_setup_platform(hass, config, add_entities, discovery_info=None):
    add_entities([Updates(), Property(), NotANumber(), WrongUnit()])


class Updates(SensorEntity):
    _attr_name = "Updates"

    def update(self):
        self._attr_native_value = float("unavailable")


class Property(SensorEntity):
    _attr_name = "Property"

    @property
    def native_value(self):
        return self.hass.states.get("sensor.gone").state


class NotANumber(SensorEntity):
    _attr_name = "Not a number"
    _attr_native_unit_of_measurement = "W"
    _attr_native_value = "n/a"


class WrongUnit(SensorEntity):
    _attr_name = "Wrong unit"
    _attr_device_class = "power"
    _attr_native_unit_of_measurement = "kWh"
    _attr_native_value = 1
