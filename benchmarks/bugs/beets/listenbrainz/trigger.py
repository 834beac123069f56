from fake_web import serve
from rig import Library
from scene import listen

serve({"/listens": {"payload": {"listens": [listen("Ebb", "mapped"), listen("Flow")]}}})
Library("listenbrainz", listenbrainz={"token": "dummy", "username": "ann"}).beet("lbimport")
