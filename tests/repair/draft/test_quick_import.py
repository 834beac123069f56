"""Importing a library without the parts that are never asked for."""

import subprocess
import sys

import pytest

FILES = {
    "shop/__init__.py": "from .types import Pear",
    "shop/types/__init__.py": "from .pear import Pear\nfrom .plum import Plum as Damson",
    "shop/types/pear.py": "from pydantic import BaseModel\nclass Pear(BaseModel):\n    size: int",
    "shop/types/plum.py": "class Plum: ...",
    "shop/till/__init__.py": "from .coin import Coin\nOPEN = True",
    "shop/till/coin.py": "class Coin: ...",
}
START = """import gc, sys
from pydantic import BaseModel
from selffix.repair.draft.quick_import import import_quickly
shop = import_quickly("shop", indexes_of="shop")
"""


@pytest.mark.parametrize(
    ("code", "printed"),
    [
        ("print('shop.types.plum' in sys.modules)", "False"),
        ("from shop.types import Damson; print(Damson.__name__)", "Plum"),
        ("from shop.types import *; print(Damson.__name__)", "Plum"),
        ("print(shop.types.plum.Plum.__name__)", "Plum"),
        ("print(hasattr(shop.types, 'Quince'))", "False"),
        ("import shop.till; print(shop.till.OPEN, 'shop.till.coin' in sys.modules)", "True True"),
        ("print(shop.Pear(size='3').model_dump())", "{'size': 3}"),
        ("print(gc.isenabled(), BaseModel.model_config)", "True {}"),
    ],
)
def test_a_package_works_as_ever_but_loads_its_parts_when_asked(tmp_path, code, printed):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    said = subprocess.check_output([sys.executable, "-c", START + code], cwd=tmp_path, text=True)
    assert said.strip() == printed
