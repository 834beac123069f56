"""Clear out reminders whose time has passed."""

import logging

log = logging.getLogger(__name__)


def handle(reminders, now):
    """`reminders` maps a title to its due time. One that is due just now is kept."""
    dropped = []
    for title, due in list(reminders.items()):
        if due < now:
            log.info("dropping %s", title)
            del reminders[title]
            dropped.append(title)
    return {"kept": sorted(reminders), "dropped": sorted(dropped)}
