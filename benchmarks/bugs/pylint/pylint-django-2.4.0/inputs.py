HEAD = """\
from django import forms


class OrderForm(forms.ModelForm):
    class Meta:
        widgets = {}
"""


def form(*lines):
    return HEAD + "".join(f"        {line}\n" for line in lines)
