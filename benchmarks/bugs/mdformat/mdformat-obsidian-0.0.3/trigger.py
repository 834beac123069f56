from hosting import log

print(log("# Garden\n\n> **NOTE**\n> Water the pears.\n"))
