"""Sensing: the bytes of logs become signals, one for each record."""

from selffix.records.signals import Reading
from selffix.sense.excerpts import read_excerpts
from selffix.sense.framer import signals_of
from selffix.sense.rotation import end_positions
from selffix.sense.tail import Tail

__all__ = ["Reading", "Tail", "end_positions", "read_excerpts", "signals_of"]
