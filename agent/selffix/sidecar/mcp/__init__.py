"""Let the user's own coding agent draft fixes, over the Model Context Protocol.

`server` speaks the protocol and offers the `tools`. The `desk` lists the incidents and keeps one
`investigation` for each, which is the model's workbench with the agent in the model's place.
Only `server` needs the MCP SDK.
"""
