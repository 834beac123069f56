from inputs import ANIMATION, REPLY, deliver

PLACE = {"location": {"latitude": 48.1, "longitude": 11.6}}
statuses, events = deliver(
    REPLY | ANIMATION, REPLY | PLACE, REPLY | {"text": "Pears"}, {"text": "Hello"}
)
assert statuses == [200] * 4, statuses
# The reply without words may be passed on or left out, but its text must be text.
*first, place, reply, message = events
assert place.latitude == 48.1, place
assert all(isinstance(getattr(it, "text", ""), str) for it in first), first
assert (reply.text, message.text, message.user, message.target) == ("Pears", "Hello", "ann", 7)
