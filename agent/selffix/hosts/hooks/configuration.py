"""Read a host's own configuration files."""

import json
import tomllib
from pathlib import Path
from typing import Any

import yaml

from selffix.core.errors import UsageError
from selffix.core.text import BOM
from selffix.skills.catalog import read_text

Config = dict[str, Any]


class AnyTagLoader(yaml.SafeLoader):
    """Reads `!secret`, `!env_var` and `!include` as nothing."""


AnyTagLoader.add_multi_constructor("!", lambda *_: None)
_READERS = {".toml": tomllib.loads, ".json": json.loads}


def parse_config(name: str, text: str) -> Config:
    """Parse TOML, JSON or YAML. Bad text gives nothing, as it gives the host nothing either."""
    text = text.removeprefix(BOM)
    try:
        read = _READERS.get(Path(name).suffix)
        config = read(text) if read else yaml.load(text, AnyTagLoader)
    except (yaml.YAMLError, ValueError):
        return {}
    return config if isinstance(config, dict) else {}


def read_config(path: Path) -> Config:
    """Read and parse a file. One that cannot be read gives nothing."""
    try:
        return parse_config(path.name, read_text(path, path.name))
    except UsageError:
        return {}
