def review() -> None:
    pass
