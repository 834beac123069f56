from hosting import findings

SOURCE = """\
class Box:
    @size.setter
    def size(self, value): pass
    @functools.lru_cache(maxsize=1)
    def area(this): pass
    @classmethod
    def make(cls): pass
    @classmethod
    def build(self): pass
    @staticmethod
    def add(left, right): pass
    @abc.abstractmethod
    @classmethod
    def load(cls): pass
    def plain(this): pass
"""
assert findings(SOURCE, "N") == [(5, "N805"), (9, "N804"), (15, "N805")]
