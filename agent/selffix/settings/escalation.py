from selffix.settings.base import Section


class Escalation(Section):
    pass
