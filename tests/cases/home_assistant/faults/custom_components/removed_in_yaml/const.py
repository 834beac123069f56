from homeassistant.const import LENGTH_METERS

UNIT = LENGTH_METERS
