TABLES = """
create table authors (id integer primary key, name text);
create table books (id integer primary key, title text, author integer references authors(id));
insert into authors values (7, 'Ann Abel');
insert into books values (1, 'Tides', 7);
"""
