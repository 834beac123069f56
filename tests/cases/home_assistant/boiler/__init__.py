"""A boiler that reports its state over HTTP."""

from homeassistant.config_entries import SOURCE_IMPORT

from .coordinator import BoilerCoordinator

DOMAIN = "boiler"
PLATFORMS = ["binary_sensor", "number", "sensor"]


async def async_setup(hass, config):
    context = {"source": SOURCE_IMPORT}
    hass.async_create_task(
        hass.config_entries.flow.async_init(DOMAIN, context=context, data=config[DOMAIN])
    )
    return True


async def async_setup_entry(hass, entry):
    entry.runtime_data = BoilerCoordinator(hass, entry)
    await entry.runtime_data.async_config_entry_first_refresh()
    await hass.config_entries.async_forward_entry_setups(entry, PLATFORMS)
    return True
