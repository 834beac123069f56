"""From a case to a proposal: draft, gate, verify in a sandbox. Start reading at `ladder`."""
