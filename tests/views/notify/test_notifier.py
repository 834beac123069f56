from selffix.store.workspace import Workspace
from selffix.views.notify.recipient import RETRY_AFTER_S, DeliveryState, Recipient
from tests.support.site import Beats, until


def spend(workspace, cap):
    with workspace.store.write() as tx:
        tx.trail.add("budget", f"{cap} is spent", facts={"cap": cap})
        return tx.trail.last_id(), tx.now


def test_news_is_told_once_across_a_restart_while_another_target_hangs(site, inbox):
    site.configure(sandbox="none")
    id = site.propose()
    site.json("approve", id)
    urls = [inbox.url("hang?rto=600"), inbox.url("ok")]
    site.configure(notify={"urls": urls, "events": ["proposed", "rolled-back"], "digest_s": 0})
    first = Beats(site)
    site.json("rollback", id, "-m", "it is wrong")
    spend(first.workspace, "calls")
    first.until(lambda: inbox.at("ok") and inbox.at("hang"))
    first.sidecar.close()

    second = Beats(site)
    inbox.release.set()

    def all_settled():
        with second.workspace.store.read() as tx:
            return not any(it["parcel"] for it in tx.values.get("notified").values())

    second.until(all_settled)
    assert inbox.at("hang") == inbox.at("ok")
    (post,) = inbox.at("ok")
    assert "the fix of half.py was rolled back by" in post["title"]
    assert "Why: it is wrong" in post["message"]
    assert second.sidecar.errors.of("notify") == ()
    assert urls[1].encode() not in second.workspace.store.path.read_bytes()


def settle(target, last_id, now):
    until(lambda: target.step(last_id, now) or not target.progress.parcel)


def target_at(site, url, **progress):
    site.configure(notify={"urls": [url]})
    workspace = Workspace.claim(site.settings)
    return workspace, Recipient(workspace, url, DeliveryState(cursor=0, **progress))


def test_a_burst_waits_for_one_digest_and_the_same_news_for_hours(site, inbox):
    workspace, target = target_at(site, inbox.url("ok"))
    for cap in ("calls", "usd", "calls"):
        last_id, now = spend(workspace, cap)
        target.step(last_id, now - 1)
        assert target.progress.parcel is None
    settle(target, last_id, now + 60)
    last_id, now = spend(workspace, "usd")
    settle(target, last_id, now + 120)
    assert [post["title"] for post in inbox.at("ok")] == ["selffix: 2 updates"]

    last_id, now = spend(workspace, "usd")
    settle(target, last_id, now + 7 * 3600)
    assert "usd is spent" in inbox.at("ok")[1]["message"]


def test_a_failing_target_is_tried_again_later_and_then_given_up(site, inbox):
    workspace, target = target_at(site, inbox.url("fail"), failures=len(RETRY_AFTER_S) - 1)
    last_id, now = spend(workspace, "calls")
    settle(target, last_id, now + 60)
    settle(target, last_id, now + 120)
    assert len(inbox.posts) == 1
    assert "500" in target.trouble(now + 120) and "try 4 of 5" in target.trouble(now + 120)

    settle(target, last_id, now + 3600)
    assert "gave up" in target.trouble(now + 3600)
    settle(target, last_id, now + 9000)
    assert (len(inbox.posts), target.trouble(now + 9000)) == (2, None)
