def setup_platform(hass, config, add_entities, discovery_info=None):
    add_entities([config["name"]])
