"""The skill's files as a model sees and edits them: masked, and with LF line endings."""

from difflib import get_close_matches

from selffix.core.errors import RefusedError
from selffix.core.files import MAX_FILE_BYTES
from selffix.core.regexes import regex
from selffix.core.text import line_at, saved_like, with_unix_endings
from selffix.repair.draft.context import RepairContext
from selffix.skills.registry import owner_in

_LIBRARY = regex(r"-packages/|/python3\.\d+/")


class WorkingCopy:
    """The files that a model may read, with the edits that it has made so far."""

    def __init__(self, context: RepairContext) -> None:
        self._context = context
        self._masked: dict[str, str] = {}
        self.changes: dict[str, str] = {}
        """The real new text of each edited file."""

    @property
    def files(self) -> list[str]:
        return self._context.masked.readable

    def find(self, path: str) -> str | None:
        """Return the file that a path means, also as the log or a test spells it."""
        endings = [name for name in self.files if f"/{path}".endswith(f"/{name}")]
        return max((it for it in endings if self._means(path, it)), key=len, default=None)

    def _means(self, path: str, file: str) -> bool:
        """Whether a path that ends in the name of a file is that file, and not a library's."""
        case = self._context.case
        if path == file or f"/{path}".endswith(f"/{self._folder}/{file}"):
            return True
        if not _LIBRARY.search(path):
            return path.startswith(("/", ".", "$", "~"))
        blamed = file == case.file and any(path in it for it in case.incident.evidence)
        return "-packages/" in path and ("/" in file or blamed)

    def under(self, path: str) -> list[str]:
        """Return the files in a folder, whose path may begin with the skills folder's."""
        folder = f"{path.strip('./')}/".lstrip("/")
        _, named, inner = f"/{folder}".partition(f"/{self._folder}/")
        for start in [folder, inner] if named else [folder]:
            if files := [it for it in self.files if it.startswith(start)]:
                return files
        return []

    @property
    def _folder(self) -> str:
        return self._context.settings.skills.name

    def real(self, file: str) -> str:
        """Return a file's text with the edits, unmasked."""
        return self.changes.get(file, self._context.case.files[file])

    def text(self, file: str) -> str:
        if file not in self._masked:
            self._masked[file] = self._context.masker.mask(with_unix_endings(self.real(file)))
        return self._masked[file]

    def replace(self, file: str, old: str, new: str) -> int:
        """Replace the one occurrence of `old`, and return its line. Raises RefusedError."""
        if not owner_in(self._context.case, file):
            raise RefusedError("not-code", f"{file} is not code, and cannot be changed")
        if why := self._context.case.read_only.get(file):
            raise RefusedError("read-only", f"{file} cannot be changed: {why}")
        # Masked anew, as a tool's result may since have shown more to be secret.
        text = self._context.masker.mask(self.text(file))
        old, new = with_unix_endings(old), with_unix_endings(new)
        old = old if old in text else self._context.masker.mask(old)
        _require_once(old, text, file)
        edited = text.replace(old, new)
        if len(edited) > MAX_FILE_BYTES:
            raise RefusedError("too-large", f"{file} would pass {MAX_FILE_BYTES // 1024} KB")
        original = self._context.case.files[file]
        real = self._context.masker.unmask(edited, with_unix_endings(original))
        self.put(file, saved_like(real, original))
        return line_at(text, text.index(old))

    def put(self, file: str, content: str) -> None:
        """Give a file a real new text."""
        self._masked.pop(file, None)
        self.changes = {name: text for name, text in self.changes.items() if name != file}
        if content != self._context.case.files[file]:
            self.changes[file] = content


def _require_once(old: str, text: str, file: str) -> None:
    if not old.strip():
        raise RefusedError("no-match", "`old` is empty; to insert, replace a line nearby")
    if (count := text.count(old)) > 1:
        raise RefusedError("no-match", f"`old` occurs {count} times in {file}; give more lines")
    if not count:
        missing = next((line for line in old.split("\n") if line not in text), "")
        alike = get_close_matches(missing[:200], set(text.split("\n")), 1, 0.8) if missing else []
        nearest = "".join(f". The nearest line is:\n{line}" for line in alike)
        raise RefusedError("no-match", f"`old` is not in {file}; copy it exactly{nearest}")
