from hosting import create, get

create("create table photos (data blob); insert into photos values (x'89504e470d0a1a0a00');")
get("/data/photos")
