from scene import fetch_lyrics

fetch_lyrics(Ebb="", Flow="The water comes back")
