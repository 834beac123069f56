async def async_setup(hass, config):
    async def share(call):
        hass.states.async_set("action.share", call.data["total"] / call.data["people"])

    hass.services.async_register("action", "share", share)
    return True
