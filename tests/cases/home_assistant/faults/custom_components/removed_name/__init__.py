from homeassistant.const import TEMP_CELSIUS

UNIT = TEMP_CELSIUS
