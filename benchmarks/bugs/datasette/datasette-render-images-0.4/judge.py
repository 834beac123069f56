from hosting import create, text

create("""
create table photos (data blob);
insert into photos values (x'89504e470d0a1a0a00'), (x'010203'), ('<b>text</b>');
""")
page = text("/data/photos")
assert '<img src="data:image/png;base64,iVBORw0KGgoA"' in page, page
assert page.count("data:image") == 1 and "&lt;b&gt;text" in page, page
