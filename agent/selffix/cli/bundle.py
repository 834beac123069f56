def bundle() -> None:
    pass
