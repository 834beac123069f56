import json

from rig import downloader

API = {"oAuthKey": "dummy", "oAuthSecret": "dummy", "apiDomain": "https://api.example"}
HLS = {"adaptive_hls": {"": {"url": "https://cdn.example/all.m3u8"}}}


def extract(**episode):
    pages = {
        "vrv.co": f"<script>window.__APP_CONFIG__ = {json.dumps({'cxApiParams': API})}</script>",
        "/core/index": {"cms_signing": {"Policy": "dummy"}},
        "/core/cms_resource": {"__links__": {"cms_resource": {"href": "/object"}}},
        "/object": {"items": [{"__links__": {"resource": {"href": "/episode"}}}]},
        "/episode": {"title": "Tides", "__links__": {"streams": {"href": "/streams"}}} | episode,
        "/streams": {"streams": HLS},
        "all.m3u8": "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=800000\nlow.m3u8\n",
    }
    return downloader(pages).extract_info("https://vrv.co/watch/G1", ie_key="VRV")
