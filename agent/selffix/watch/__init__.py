"""The parts of a heartbeat. `selffix.sidecar` puts them in order."""
