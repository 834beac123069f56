from hosting import log
from inputs import form

print(log(form('widgets["note"] = forms.Textarea', 'fields = ["note"]')))
