def revert() -> None:
    pass


def release() -> None:
    pass
