from scene import fetch_lyrics

succeeded, library = fetch_lyrics(Ebb="", Flow="The water comes back")
assert succeeded
lyrics = dict(library.rows("select title, lyrics from items"))
assert not lyrics["Ebb"].strip(), lyrics
assert lyrics["Flow"].partition("\n\nSource:")[0] == "The water comes back", lyrics
