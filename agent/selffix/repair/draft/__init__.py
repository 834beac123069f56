"""Write drafts. Each rung of the ladder is a function that has its drafts checked in a `context`.

Start at `rungs`. The model's rung is the loop in `investigator`:

- `opening` picks a `scope` of the file and renders a `prompt`;
- `conversation` masks it and sends it through `client` to the `provider`, within the `budget`;
- `workbench` carries out calls of the `tools` on the `working_copy`, the `masked_copy` and the
  host's `library`, and `reply` finds the code in an answer that calls none.
"""
