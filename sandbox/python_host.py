"""What the stand-in must know of a host: its packages, its API, and how it calls a skill."""

from __future__ import annotations

from typing import Any

from .python_dummy import Dummy


class Member:
    """A descriptor that stands in for a host's method or attribute. A skill may assign its own."""

    def __init__(self, name: str, kind: type[Dummy] = Dummy) -> None:
        self._name, self._kind = name, kind

    def __get__(self, instance: object, owner: type) -> Dummy:
        return self._kind(self._name)


class Host:
    """The description of one Python host, from which its stand-in is built."""

    packages: tuple[str, ...]
    """The first is the one to install."""
    start: str
    """The method that the host calls before any other."""
    options: str
    """The attribute that holds a skill's options."""
    attributes: str
    """What the host's constructor sets."""
    methods: str
    """The commonly used ones, for when the package is not there to say."""

    def members(self) -> dict[str, object]:
        """Return the members of its base classes that need more than a plain `Member`."""
        raise NotImplementedError

    def exports(self) -> dict[str, object]:
        """Return what a skill imports, for when the package is not there."""
        raise NotImplementedError

    def arguments(self, method: Any, args: list[Any]) -> list[Any]:
        """Return the arguments that the host makes of the logged ones."""
        return args

    def owns(self, kind: type) -> bool:
        """Whether a class comes from the host's packages."""
        return kind.__module__.partition(".")[0] in self.packages

    def disarm(self, kind: type) -> None:
        """Turn the host's part of a class into recorders, so that `super()` finds them too."""
        for base in filter(self.owns, kind.__mro__):
            public = [name for name in vars(base) if not name.startswith("_")]
            recorders = {name: Member(name) for name in (*public, *self.attributes.split())}
            for name, member in {**recorders, **self.members(), "__init__": _nothing}.items():
                setattr(base, name, member)

    def base(self, name: str, *parents: type) -> type:
        """Return a stand-in for one of the host's base classes."""
        members = dict.fromkeys(self.methods.split())
        return type(name, parents, {**members, **self.members(), "__module__": self.packages[0]})


def _nothing(*_: object, **__: object) -> None:
    return None


def unchanged(*args: Any, **_: object) -> Any:
    """A decorator, with or without arguments, that does nothing."""
    return args[0] if args and callable(args[0]) else unchanged
