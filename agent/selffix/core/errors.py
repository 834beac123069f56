"""Expected failures. The command line turns each into one line and an exit code."""


class SelffixError(Exception):
    """The base of every expected failure.

    `code` is a stable name for scripts; the message names the cause and how to mend it.
    """

    exit_code = 3

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class RefusedError(SelffixError):
    """The action was understood, and is not allowed or not safe."""

    exit_code = 1


class UsageError(SelffixError):
    """A flag, setting or input file is wrong."""

    exit_code = 2


class UnknownLayoutError(UsageError):
    """A log can be read but not understood, so its silence says nothing of the skills."""

    def __init__(self, log: str, cause: str) -> None:
        message = (
            f"The layout of {log} is not understood ({cause}), so failures in it go unseen."
            " Check --host; if the host was upgraded, upgrade selffix."
        )
        super().__init__("log-not-understood", message)


class UnavailableError(SelffixError):
    """Something selffix needs is not working: the engine, the model, the disk. It may recover."""

    exit_code = 3
