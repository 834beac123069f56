from selffix.settings.base import Section


class Triage(Section):
    pass
