from inputs import ANIMATION, REPLY, deliver

statuses, events = deliver(REPLY | ANIMATION, REPLY | {"text": "Pears"}, {"text": "Hello"})
assert statuses == [200, 200, 200], statuses
# The reply without words may be passed on or left out, but its text must be text.
*first, reply, message = events
assert all(isinstance(getattr(it, "text", ""), str) for it in first), first
assert (reply.text, message.text, message.user, message.target) == ("Pears", "Hello", "ann", 7)
