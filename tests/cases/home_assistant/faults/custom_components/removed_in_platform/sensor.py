from homeassistant.const import POWER_WATT

UNIT = POWER_WATT
