"""Help in the usual notation. Typer would write `--json <bool>`, and `{ID}` for an argument."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


class Command(TyperCommand):
    """A command whose help shows flags without a type, and arguments by their `metavar`."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (it.metavar for it in self.params if it.param_type_name == "argument")
        return ["[OPTIONS]", *filter(None, arguments)]


class Group(TyperGroup):
    """The top-level command, whose help shows flags without a type."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters
