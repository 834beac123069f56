from hosting import messages
from inputs import form

ITEM, EXCLUDE = 'widgets["note"] = forms.Textarea', 'exclude = ["price"]'
assert messages(form(ITEM, 'fields = ["note"]')) == []
assert messages(form(ITEM, EXCLUDE)) == ["8 modelform-uses-exclude"]
assert messages(form("first, second = 1, 2", EXCLUDE)) == ["8 modelform-uses-exclude"]
assert messages(form(EXCLUDE)) == ["7 modelform-uses-exclude"]
