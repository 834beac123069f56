"""Sensing: the bytes of logs become signals, one for each record."""

from selffix.sense.excerpts import read_excerpts
from selffix.sense.framer import signals_of

__all__ = ["read_excerpts", "signals_of"]
