"""Protobuf's encoding by hand, for bytes that no generated serializer would write."""

VARINT, FIXED64, BYTES, START_GROUP, END_GROUP, FIXED32 = range(6)


def varint(value, width=1):
    """Padded to at least `width` bytes."""
    if value < 0x80 and width <= 1:
        return bytes([value])
    return bytes([value & 0x7F | 0x80]) + varint(value >> 7, width - 1)


def tag(number, wire_type, width=1):
    return varint(number << 3 | wire_type, width)


def integer(number, value):
    return tag(number, VARINT) + varint(value)


def field(number, *parts, width=1):
    """A string, bytes or message field. `width` pads its tag and its length."""
    body = b"".join(parts)
    return tag(number, BYTES, width) + varint(len(body), width) + body


def web_socket_frame(payload, first=0x82, size=None):
    """As a client sends it, with a mask of zeros. By default it is a whole binary message."""
    size = len(payload) if size is None else size
    if size < 126:
        length = bytes([0x80 | size])
    else:
        length = b"\xfe" + size.to_bytes(2) if size < 2**16 else b"\xff" + size.to_bytes(8)
    return bytes([first]) + length + bytes(4) + payload
