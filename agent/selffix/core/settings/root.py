"""`Settings`: the top level of selffix.toml, and the list of its tables."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, SecretStr

from selffix.core.records.verdicts import Proof
from selffix.core.settings.base import ALLOW_ONE_STRING, Section, Strings
from selffix.core.settings.hosts import CustomHost, Pain
from selffix.core.settings.paths import absolute
from selffix.core.settings.repair import Budget, Drafting, Gate, Inputs, Limits, Lisp, Secrets
from selffix.core.settings.sidecar import (
    Escalation,
    Fleet,
    HealthSettings,
    Keep,
    Notify,
    Probation,
    Reload,
    ReportSettings,
    TrendSettings,
    TriageSettings,
    Watch,
    Web,
)
from selffix.core.settings.state_home import default_state


class Settings(Section):
    skills: Path = Path("skills")
    """The folder that the host loads skills from."""
    roots: Annotated[tuple[Path, ...], ALLOW_ONE_STRING] = ()
    """Other folders that a symlinked skill may lead to and still be changed."""
    host: str = "python"
    """A built-in kind of host, or one of `[hosts.NAME]`. A skills folder called
    `custom_components` makes the default `home-assistant`."""
    older_host: bool = False
    """Count as errors the flaws in a SKILL.md or Org skill that only recent hosts tolerate."""
    state: Path | None = None
    """The store's folder: private, as it holds unmasked source and logs. By default, one for each
    skills folder under `$XDG_STATE_HOME/selffix` or `~/.local/state/selffix`."""
    log: Strings = ()
    """Log files or globs."""
    model: str | None = None
    """Any litellm model name. Without one, no model is asked."""
    api_base: str | None = None
    """The model's address."""
    sandbox: Literal["auto", "docker", "bubblewrap", "none"] = "auto"
    """Where drafts run: `auto`, `docker`, `bubblewrap` or `none`."""
    image: str | None = None
    """A Docker image that holds the host's packages."""
    host_python: Path | None = None
    """The host's interpreter, whose packages bubblewrap mounts."""
    host_node: Path | None = None
    """The Node that runs the skills' scripts, for bubblewrap. By default that on the `PATH`, or
    else the newest of nvm's."""
    host_python_version: str | None = Field(None, pattern=r"^3\.(9|[1-9]\d)$")
    """The Python that skills are judged by, such as `"3.12"`. By default, that of `host_python` or
    `image`."""
    auto: Proof | None = None
    """Apply without review a `pass` with at least this proof: `loads` or `reproduced`."""
    listen: str | None = Field(None, coerce_numbers_to_str=True)
    """Where `watch` serves the page and API: `HOST:PORT`, or a port on loopback."""
    database: SecretStr | None = None
    """A fleet's Postgres URL. Keep its password off the command line."""
    workdir: Path | None = None
    """Where reload and check commands run. By default, beside selffix.toml."""

    watch: Watch = Watch()
    pain: Pain = Pain()
    hosts: dict[str, CustomHost] = Field(default_factory=dict)
    drafting: Drafting = Drafting()
    inputs: Inputs = Inputs()
    secrets: Secrets = Secrets()
    budget: Budget = Budget()
    gate: Gate = Gate()
    limits: Limits = Limits()
    lisp: Lisp = Lisp()
    reload: Reload = Reload()
    probation: Probation = Probation()
    triage: TriageSettings = TriageSettings()
    trends: TrendSettings = TrendSettings()
    escalation: Escalation = Escalation()
    health: HealthSettings = HealthSettings()
    report: ReportSettings = ReportSettings()
    keep: Keep = Keep()
    web: Web = Web()
    notify: Notify = Notify()
    fleet: Fleet = Fleet()

    @property
    def longest_commands_s(self) -> float:
        """How long the user's commands may hold up a swap and its rollback."""
        checks_s = len(self.probation.checks) * self.probation.check_timeout_s
        return 2 * (self.reload.timeout_s + checks_s)

    @property
    def has_host(self) -> bool:
        """In a fleet, this tells a node from a worker's or a reviewer's machine."""
        return bool(self.log) or self.skills.is_dir()

    @property
    def out_of_sight(self) -> list[Path]:
        """Folders that the host does not read, and that may be on the skills' mount."""
        tree = self.skills.resolve()
        return [f for f in (self.state_dir.resolve(), tree.parent) if not f.is_relative_to(tree)]

    @property
    def state_dir(self) -> Path:
        return self.state or default_state(absolute(self.skills))
