from selffix.settings.base import Section


class Web(Section):
    pass
