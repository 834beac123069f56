"""Let the process that repairs mask selffix's own secrets, though the store never holds them."""

from dataclasses import dataclass, field
from typing import Self

from selffix.credentials import own_secrets
from selffix.workspace import Workspace


@dataclass(frozen=True)
class Discreet(Workspace):
    """Its settings name those secrets, as that process gets nothing else. `plain`'s are stored."""

    plain: Workspace = field(kw_only=True)

    @classmethod
    def of(cls, plain: Workspace) -> Self:
        settings = plain.settings
        secrets = settings.secrets.but(values=(*settings.secrets.values, *own_secrets(settings)))
        return cls(settings.but(secrets=secrets), plain.store, plain.clock, plain=plain)

    def remember_settings(self) -> None:
        self.plain.remember_settings()
