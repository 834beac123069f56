"""One repair under way: what the rungs share."""

from collections.abc import Callable, Iterator

from selffix.draft.allowance import Allowance, Meter, MeteredSandbox
from selffix.draft.habits import plain
from selffix.masking import Masker
from selffix.records.drafts import Case, Refusal
from selffix.sandboxes.base import Sandbox
from selffix.settings import Settings


class Work:
    def __init__(
        self,
        case: Case,
        settings: Settings,
        sandbox: Sandbox,
        progress: Callable[[str], None],
        meter: Meter | None = None,
    ) -> None:
        self.case = case
        self.settings = settings
        self.progress = progress
        self.masker = Masker(settings, _texts(case.model_dump()))
        self.allowance = Allowance(case.allowance, case.capped, meter)
        self.sandbox: Sandbox = MeteredSandbox(sandbox, self.allowance, settings.limits.time_s)
        self.refused: list[Refusal] = []

    @property
    def refusals(self) -> list[Refusal]:
        """Those of earlier runs, then those of this one."""
        return [*self.case.refused, *self.refused]

    def refuse(self, content: str | None, reason: str) -> None:
        reason = self.masker.mask(reason)
        self.refused.append(Refusal(content=content, reason=reason, by="selffix"))
        self.progress(f"draft refused: {one_line(reason)}")

    def was_refused(self, content: str) -> bool:
        earlier = (plain(r.content).strip() for r in self.refusals if r.content is not None)
        return plain(content).strip() in earlier


def one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 300 else line[:297] + "..."


def _texts(value: object) -> Iterator[str]:
    """Every string in a record, and each entry with its name, which may show it is a secret."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if isinstance(item, str | int) and "\n" not in str(item):
                yield repr({name: item})
            yield from _texts(item)
