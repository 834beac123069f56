from selffix.core.settings.sidecar import Notify
from selffix.views.notify.sending import Notification, send_now


def test_a_bad_url_stops_watch_and_is_not_repeated_in_the_error(site, inbox):
    site.configure(notify={"urls": [inbox.url("ok"), "tgram://sesame/room", "opensesame"]})
    result = site.run("watch")
    assert result.code == 2
    assert "URL 2 (tgram)" in result.err and "URL 3:" in result.err
    assert "URL 1" not in result.err and "sesame" not in result.err
    assert inbox.posts == []


def test_the_test_message_reports_each_target(site, inbox):
    assert site.run("notify").code == 2
    site.configure(notify={"urls": [inbox.url("ok"), inbox.url("fail")]})
    result = site.run("notify", "--json")
    good, bad = result.json["targets"]
    assert (result.code, good) == (3, {"target": "URL 1 (json)", "problem": None})
    assert "500" in bad["problem"]
    assert inbox.at("ok")[0]["title"] == "selffix: a test"


def test_a_target_that_hangs_is_given_up(inbox):
    terms = Notify(urls=[inbox.url("hang?rto=600")], timeout_s=1)
    (problem,) = send_now(terms, Notification(title="a", body="b"))
    assert "no answer within 1 s" in problem
