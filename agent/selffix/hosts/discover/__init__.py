"""Recognise a host by its folder, for `selffix init`. Start at `discovery`."""
