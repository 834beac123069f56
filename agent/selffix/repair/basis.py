"""Bind a verified draft to the bytes that it was drafted from, which makes it a `Fix`."""

from functools import cache
from typing import Self

from selffix.core.records.base import Record, sha256
from selffix.core.records.drafts import Draft
from selffix.core.records.proposals import Edit, Fix
from selffix.core.records.verdicts import Snapshot, Verdict
from selffix.repair.snapshot import covering
from selffix.skills.catalog import Catalog
from selffix.skills.registry import owner_in


class Basis(Record):
    """The skills that a draft of a snapshot may change, as they were when it was taken."""

    skill_files: dict[str, str]
    """For each file that may change, the file that the host loads."""
    hashes: dict[str, dict[str, str]]
    """For each of those, the hashes of its skill."""

    @classmethod
    def of(cls, catalog: Catalog, snapshot: Snapshot) -> Self:
        """Note the skills of a snapshot, with the catalog that it was taken from."""
        code = (
            name for name in snapshot.files.keys() - snapshot.read_only if owner_in(snapshot, name)
        )
        skill_files = {name: catalog.skill_file(name) for name in (snapshot.file, *sorted(code))}
        # Hash the texts that are in the snapshot, as the files may have changed since they were
        # read. The catalog has kept them, also those for which the snapshot has a dummy.
        texts = {name: catalog.text(name) for name in snapshot.files}
        texts |= {name: snapshot.files[name] for name in skill_files}
        read = {name: sha256(text) for name, text in texts.items() if text is not None}
        digest = cache(catalog.digest)  # Many skills may share a file.
        hashes = {
            skill: {it: read.get(it, now) for it in catalog.own_files(skill) if (now := digest(it))}
            for skill in set(skill_files.values())
        }
        return cls(skill_files=skill_files, hashes=hashes)

    def skills(self, snapshot: Snapshot, draft: Draft | None) -> list[str]:
        """Return the failing skill's file, then those of the others that a draft changes."""
        changed = draft.against(snapshot.files).changes if draft else ()
        return [*dict.fromkeys(self.skill_files.get(it, it) for it in (snapshot.file, *changed))]

    def fix(self, snapshot: Snapshot, draft: Draft, verdict: Verdict) -> Fix:
        """Build the fix to propose from a draft that was not rejected."""
        assert snapshot.incident is not None
        changes = draft.against(snapshot.files).changes
        edits = [Edit(file=it, original=snapshot.files[it], content=changes[it]) for it in changes]
        skills = self.skills(snapshot, draft)
        own = self.hashes[skills[0]]
        hashes = {name: it for skill in skills for name, it in self.hashes.get(skill, {}).items()}
        hashes |= {edit.file: edit.base_sha256 for edit in edits}
        users = sorted({snapshot.file, *covering(snapshot, changes).dependents} - changes.keys())
        return Fix(
            incident=snapshot.incident,
            skill_file=skills[0],
            other_skills=tuple(skills[1:]),
            **dict(edits[0]),
            others=tuple(edits[1:]),
            hashes=own,
            other_hashes={name: it for name, it in hashes.items() if name not in own},
            user_hashes={name: sha256(snapshot.files[name]) for name in users if edits[1:]},
            dependents=tuple(users),
            source=draft.source,
            explanation=draft.explanation,
            verdict=verdict,
        )
