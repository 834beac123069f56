from selffix.settings.base import Section


class Trends(Section):
    pass
