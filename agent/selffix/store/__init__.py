"""The database, and the budgets that it keeps.

Start at `transaction`, whose `Store` hands out a `Transaction` with a class for each table, and at
`workspace`, which pairs a store with its skills folder. `transitions` makes every change of an
incident's state. `sqlite` and `postgres` implement `database`.
"""
