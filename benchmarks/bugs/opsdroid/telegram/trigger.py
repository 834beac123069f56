from inputs import ANIMATION, REPLY, deliver

deliver({"text": "Hello"}, REPLY | ANIMATION)
