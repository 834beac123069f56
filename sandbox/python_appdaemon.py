"""The stand-in for AppDaemon."""

from __future__ import annotations

import sys

from .python_dummy import Options
from .python_host import Host, Member, unchanged


class AppDaemon(Host):
    """The part of AppDaemon's API that apps use."""

    packages = ("appdaemon", "hassapi", "mqttapi", "adbase", "adapi")
    start = "initialize"
    options = "args"
    attributes = "AD config constraints dashboard_dir err lock logger user_logs"
    methods = """
        anyone_home app_dir call_service cancel_listen_event cancel_listen_state cancel_timer
        config_dir convert_utc create_task date datetime entities entity_exists error everyone_home
        fire_event friendly_name get_app get_entity get_history get_now get_now_ts get_plugin_api
        get_state global_vars listen_event listen_log listen_state log mqtt_publish mqtt_subscribe
        name namespace noone_home notify now_is_between parse_datetime parse_time
        register_constraint register_endpoint register_route register_service run_at run_at_sunrise
        run_at_sunset run_daily run_every run_hourly run_in run_minutely run_once select_option
        set_namespace set_state set_textvalue set_value sleep split_entity sun_down sun_up sunrise
        sunset time timer_running toggle turn_off turn_on
    """

    def members(self) -> dict[str, object]:
        return {"args": Member("args", Options), "get_ad_api": lambda _: self._api()}

    def exports(self) -> dict[str, object]:
        bases = {name: self.base(name) for name in ("ADAPI", "ADBase", "Hass", "Mqtt")}
        return {**bases, "app_lock": unchanged, "global_lock": unchanged}

    def _api(self) -> object:
        module = sys.modules.get("appdaemon.adapi")
        kind = (module and vars(module).get("ADAPI")) or self.base("ADAPI")
        self.disarm(kind)
        return kind()
