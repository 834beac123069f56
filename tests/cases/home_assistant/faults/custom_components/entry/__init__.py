async def async_setup_entry(hass, entry):
    return bool(entry.data["host"])
