from scene import channel


def metadata(plugin):
    return plugin.get_title(), plugin.get_author(), plugin.get_category()


assert all(it is None or isinstance(it, str) for it in metadata(channel(None)))
live = {"channel": {"status": "Sailing", "display_name": "Tides", "game": "Travel"}}
assert metadata(channel(live)) == ("Sailing", "Tides", "Travel")
