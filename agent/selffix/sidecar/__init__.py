"""The heartbeat, its loops and the fleet. Start reading at `heartbeat`."""
