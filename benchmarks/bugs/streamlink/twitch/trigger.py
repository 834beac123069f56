from scene import channel

print(channel(None).get_title())
