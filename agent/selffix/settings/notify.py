from selffix.settings.base import Section


class Notify(Section):
    pass
