from scene import extract

extract()
