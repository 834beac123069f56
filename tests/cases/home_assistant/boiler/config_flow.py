"""Make a config entry of the options in configuration.yaml."""

from homeassistant.config_entries import ConfigFlow


class BoilerFlow(ConfigFlow, domain="boiler"):
    async def async_step_import(self, options):
        self._async_abort_entries_match()
        return self.async_create_entry(title="Cellar", data=options)
