from pydantic import Field

from selffix.core.settings.base import Section


class Limits(Section):
    time_s: float = Field(60, gt=0, le=86_400)
    """For one sandbox job."""
    search_s: float = Field(4, ge=0, le=3600)
    """For trying varied inputs on the original and the draft. 0 turns that off."""
    memory_mb: int = Field(512, ge=32)
    """For all of a job's processes together."""
    processes: int = Field(64, ge=8)
    """Threads count too."""
    disk_mb: int = Field(64, ge=1)
    """For each writable folder: the job's own, /tmp and /dev/shm."""
    output_kb: int = Field(1024, ge=1)
    """Standard output and standard error together."""
