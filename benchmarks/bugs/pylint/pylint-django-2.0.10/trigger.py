from hosting import log
from inputs import models

print(log(models('null=True, to="Author", on_delete=models.CASCADE')))
