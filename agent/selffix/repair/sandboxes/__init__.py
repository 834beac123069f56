"""Where drafts run before anyone has approved them."""
