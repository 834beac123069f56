import socket

# Bound but not listening: the port is ours, and refuses connections.
_silent = socket.socket()
_silent.bind(("127.0.0.1", 0))
silent_port = _silent.getsockname()[1]


def page(port):
    return f"---\nimage: http://127.0.0.1:{port}/apples.png\n---\n# Harvest\n\nApples are ripe.\n"
