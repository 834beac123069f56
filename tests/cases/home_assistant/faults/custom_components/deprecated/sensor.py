from homeassistant.components.sensor import SensorEntity


async def async_setup_platform(hass, config, add_entities, discovery_info=None):
    entity = SensorEntity()
    entity.entity_id = "sensor.Not Valid"
    add_entities([entity])
