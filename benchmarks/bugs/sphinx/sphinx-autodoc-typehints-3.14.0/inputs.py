SURVEY = '''
from collections.abc import Iterator
from typing import Annotated

def depths(site: str) -> Annotated[Iterator[int], {"unit": "m"}]:
    """Measure a site.

    :param site: Its name.
    :yields: Each depth.
    """
    yield 1
'''
