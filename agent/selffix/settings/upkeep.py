from selffix.settings.base import Section


class Keep(Section):
    pass


class Report(Section):
    pass
