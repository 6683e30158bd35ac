"""Redis's wire protocol."""


class RedisError(Exception):
    pass


def encode(value):
    """A command or a reply: the inverse of `read`."""
    match value:
        case None:
            return b"$-1\r\n"
        case RedisError():
            return f"-{value}\r\n".encode()
        case str():
            return f"+{value}\r\n".encode()
        case int():
            return b":%d\r\n" % value
        case bytes():
            return b"$%d\r\n%b\r\n" % (len(value), value)
    return b"*%d\r\n%b" % (len(value), b"".join(map(encode, value)))


def command(words):
    return encode([word if isinstance(word, bytes) else str(word).encode() for word in words])


def read(file):
    line = file.readline()
    if not line.endswith(b"\r\n"):
        raise ConnectionError("the connection was closed")
    kind, text = chr(line[0]), line[1:-2].decode()
    match kind:
        case "+":
            return text
        case "-":
            return RedisError(text)
        case ":":
            return int(text)
        case _ if text == "-1":
            return None
        case "$":
            return file.read(int(text) + 2)[:-2]
    return [read(file) for _ in range(int(text))]
