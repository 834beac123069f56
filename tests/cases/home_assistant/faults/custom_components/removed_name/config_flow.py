from homeassistant.config_entries import ConfigFlow


class Flow(ConfigFlow, domain="removed_name"):
    async def async_step_user(self, given):
        return self.async_create_entry(title="Pat's removed_name", data={})
