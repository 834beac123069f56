from pydantic import PositiveFloat, PositiveInt

from selffix.settings.base import Section


class Limits(Section):
    time_s: PositiveFloat = 60
    """For one sandbox job."""
    memory_mb: PositiveInt = 512
    processes: PositiveInt = 64
    disk_mb: PositiveInt = 64
    """The job's writable folder."""
    output_kb: PositiveInt = 1024
