"""What a node tells a worker besides the case: its host, and what no model may see."""

from collections.abc import Iterator

from selffix.fleet.shared import OF_THE_HOST, Consignment
from selffix.masking import Masker
from selffix.repairs import Order
from selffix.settings import Settings


def consignment_of(order: Order, settings: Settings) -> Consignment:
    host = settings.model_dump(mode="json", include=OF_THE_HOST, exclude_unset=True)
    secrets = {"values": _secrets_in(order, settings), "patterns": settings.secrets.patterns}
    return Consignment(order=order, settings=host | {"secrets": secrets})


def _secrets_in(order: Order, settings: Settings) -> list[str]:
    """The very pieces of the case that this node would mask, and so nothing that the case lacks:
    of a token that a log has cut short, only what the log kept.
    """
    texts = set(_texts(order.case.model_dump(mode="json")))
    masker = Masker(settings, texts)
    return sorted({secret for text in texts for secret in masker.found(text)})


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts(each)
    else:
        yield str(value)
