"""The gate: named rules that compare a draft with the original, and run neither.

To add a rule, write a function from a `DraftChange` to its `Objection`s in one of the `*_rules`
modules, list it in `rules.RULES`, and add its name to `TUNABLE_RULES` in the settings, which may
not import this package. Then run `scripts/reference`: the first paragraph of the function's
docstring says what the rule objects to, and becomes its row in docs/gate.md.
"""
