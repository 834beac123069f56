SHOP = '''
class Basket:
    """Goods to pay for.

    :ivar total: The price.
    :ivar Person owner: Who pays.

    :ivar : To be written.

    :ivar count: How many.
    """

    def __init__(self) -> None:
        self.total: float = 0.0
        self.owner: str = ""
        self.count: int = 0
'''
