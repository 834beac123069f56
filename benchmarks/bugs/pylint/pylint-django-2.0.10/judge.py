from hosting import messages
from inputs import models

# Only an inferred Author has a name and lacks an age.
for arguments in (
    'null=True, to="Author", on_delete=models.CASCADE',
    "blank=False, to=Author, on_delete=models.CASCADE",
    'to="Author", null=True, on_delete=models.CASCADE',
    "Author, on_delete=models.CASCADE",
):
    found = messages(models(arguments))
    assert found == ["15 no-member"], (arguments, found)
