from fake_web import serve
from streamlink import Streamlink


def channel(stream):
    serve({"/kraken/users": {"users": [{"_id": "7"}]}, "/kraken/streams/7": {"stream": stream}})
    return Streamlink().resolve_url("https://www.twitch.tv/tides")
