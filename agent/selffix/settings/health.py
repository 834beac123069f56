from selffix.settings.base import Section


class Health(Section):
    pass
