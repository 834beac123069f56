from hosting import create, get
from inputs import TABLES

create(TABLES)
get("/data/books.copyable?_labels=on&_table_format=html")
