"""A builder for each kind of Command. Data may be text, bytes or a number."""

from hawser.v1 import broker_pb2 as pb


def _bytes(data):
    return data if isinstance(data, bytes) else str(data).encode()


def _position(place):
    """From anything with an epoch and an offset: a Position or a Message."""
    return pb.Position(epoch=place.epoch, offset=place.offset)


def publish(topic, data=b"", headers=None, key=None):
    message = pb.Publication(topic=topic, data=_bytes(data), headers=headers, idempotency_key=key)
    return pb.Command(publish=message)


def subscribe(topic, since=None, last=None, presence=None, **more):
    since = None if since is None else _position(since)
    return pb.Command(
        subscribe=pb.Subscribe(topic=topic, since=since, last=last, presence=presence, **more)
    )


def unsubscribe(topic):
    return pb.Command(unsubscribe=pb.Unsubscribe(topic=topic))


def join(channel, handle="", since=None, **params):
    since = {topic: _position(place) for topic, place in (since or {}).items()}
    return pb.Command(join=pb.Join(channel=channel, handle=handle, since=since, params=params))


def perform(handle, action, data=b"", key=None):
    action = pb.Perform(handle=handle, action=action, data=_bytes(data), idempotency_key=key)
    return pb.Command(perform=action)


def authenticate(token):
    return pb.Command(authenticate=pb.Authenticate(token=token))


def leave(handle):
    return pb.Command(leave=pb.Leave(handle=handle))
