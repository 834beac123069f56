import asyncio
import logging
import tempfile
from pathlib import Path
from unittest.mock import AsyncMock, patch

from homeassistant import bootstrap, config_entries, core
from homeassistant.helpers import area_registry, device_registry, entity_registry

errors = []


class Errors(logging.Handler):
    def emit(self, record):
        if record.exc_info:
            errors.append(record.exc_info[1])


def router(free, total):
    """Stands in for the client of the router's API."""
    api = AsyncMock()
    api.system.get_config.return_value = {
        "mac": "02:00:00:00:00:01",
        "model_info": {"pretty_name": "Freebox Server"},
        "firmware_version": "4.2.5",
        "serial": "1",
        "uptime_val": 60,
        "sensors": [],
    }
    api.connection.get_status.return_value = {"rate_down": 1000, "rate_up": 500, "media": "ftth"}
    api.lan.get_hosts_list.side_effect = list
    api.call.get_calls_log.return_value = []
    api.wifi.get_global_config.return_value = {"enabled": True}
    partition = {"id": 1, "label": "Photos", "free_bytes": free, "total_bytes": total}
    disk = {"id": 0, "model": "Disk", "firmware": "1", "partitions": [partition]}
    api.storage.get_disks.return_value = [disk]
    return api


def free_space(free, total):
    """Set up a router with one partition, and return the state of its sensor."""
    client = "homeassistant.components.freebox.router.Freepybox"
    with patch(client, return_value=router(free, total)):
        states = asyncio.run(_run())
    assert states["sensor.freebox_download_speed"] == "1.0", states
    return states.get("sensor.photos_free_space")


async def _run():
    hass = core.HomeAssistant()
    hass.config.config_dir = tempfile.mkdtemp(prefix="config-", dir=Path.home())
    hass.config.skip_pip = True
    bootstrap.async_enable_logging(hass, log_no_color=True)
    logging.getLogger().addHandler(Errors())
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await hass.config_entries.async_initialize()
    for registry in (area_registry, device_registry, entity_registry):
        await registry.async_load(hass)
    where = {"host": "router.example", "port": 443}
    entry = config_entries.ConfigEntry(1, "freebox", "Freebox", where, "user", unique_id="router")
    await hass.config_entries.async_add(entry)
    await hass.async_block_till_done()
    found = {state.entity_id: state.state for state in hass.states.async_all()}
    await hass.async_stop(force=True)
    return found
