from scene import post
from sopel.builtins.safety import safeify_url

assert post("try http://[Router-IP]/admin and see") == []
assert post("see https://good.example/page") == []
for text in ("see http://bad.example/page", "http://[Host]/a or http://bad.example/b"):
    said = post(text)
    assert len(said) == 1 and "malicious" in said[0], said
assert safeify_url("https://bad.example/a.b") == "hxxps://bad[.]example/a.b"
