def trail() -> None:
    pass
