"""Named, deterministic rules that compare a draft with the original. `rules` lists them."""
