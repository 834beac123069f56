from hosting import create, text
from inputs import TABLES

create(TABLES)
for style in ("html", "github"):
    table = text(f"/data/books.copyable?_labels=on&_table_format={style}&_raw=1")
    assert all(word in table for word in ("title", "Tides", "Ann Abel")), table
table = text("/data/books.copyable?_table_format=github&_raw=1")
assert [cell.strip() for cell in table.splitlines()[2].split("|")] == ["", "1", "Tides", "7", ""]
assert text("/data/books.copyable?_raw=1").split() == ["id", "title", "author", "1", "Tides", "7"]
assert "Tides" in text("/data/books.copyable")
