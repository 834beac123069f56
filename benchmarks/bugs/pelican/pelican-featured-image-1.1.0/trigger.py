from hosting import log
from inputs import SETTINGS, blog

print(log(blog('<p>Ripe.</p><img id="viewer" alt="">', summary="Pears"), **SETTINGS))
