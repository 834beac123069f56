"""`selffix notify`: try the notification URLs for real."""

from typing import TYPE_CHECKING

from typer import Exit

from selffix.cli.options import JsonFlag, with_settings
from selffix.cli.output import print_json
from selffix.cli.terminal import progress, say
from selffix.core.errors import UnavailableError, UsageError

if TYPE_CHECKING:
    from selffix.core.settings import Settings


@with_settings()
def notify(settings: "Settings", json: JsonFlag = False) -> None:
    """Send a test message to each notification URL."""
    from selffix.views.notify.sending import Notification, label, send_now

    terms = settings.notify
    if not terms.urls:
        message = "there is nobody to tell; set notify.urls or SELFFIX_NOTIFY__URLS"
        raise UsageError("bad-setting", message)
    test = Notification(
        title="selffix: a test", body="Notifications from selffix will arrive here."
    )
    with progress() as tell:
        tell("sending")
        problems = send_now(terms, test)
    targets = [
        {"target": label(terms, url), "problem": problem}
        for url, problem in zip(terms.urls, problems, strict=True)
    ]
    if json:
        print_json({"ok": not any(problems), "targets": targets})
    else:
        for it in targets:
            say(f"{it['target']}: {it['problem'] or 'sent'}", "red" if it["problem"] else "green")
    if any(problems):
        raise Exit(UnavailableError.exit_code)
