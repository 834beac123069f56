"""Records of changes to a skill's files other than swaps: someone else's edit, or a quarantine."""

from typing import Literal

from selffix.core.records.base import Record


class Change(Record):
    """An upgrade, a pull or an edit of one file. Saves in quick succession are one change."""

    file: str
    description: str
    made: float
    """By the file's mtime."""
    seen: float
    """When probation began, by the store's clock."""
    before: str
    """The hash of the version to go back to."""
    after: str
    kept: bool
    """The text of `before` is stored."""
    known_incidents: tuple[str, ...] = ()


class QuarantinedSkill(Record):
    """A skill in quarantine. It is written down before anything is moved."""

    file: str
    """The file that the host loads."""
    skill: str
    files: tuple[str, ...]
    incident: str
    places: dict[str, tuple[str, ...]]
    """For each file or folder that is moved, where it may be kept, best first."""
    since: float
    state: Literal["leaving", "held", "returning"] = "leaving"
