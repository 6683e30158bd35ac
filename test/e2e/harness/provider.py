"""An identity provider: a server of public keys, and the tokens that they verify."""

import contextlib
import http.server
import json
import secrets
import ssl
import threading
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from harness.waiting import PATIENCE

ISSUER, AUDIENCE = "https://login.example.com/", "hawser"
_CURVES = {"ES256": ec.SECP256R1, "ES384": ec.SECP384R1, "ES512": ec.SECP521R1}


def _encoded(number, size):
    return jwt.utils.base64url_encode(number.to_bytes(size)).decode()


class Key:
    """`jwk` is its public half, with `members` added."""

    def __init__(self, algorithm="RS256", bits=2048, **members):
        self.algorithm, self.id = algorithm, secrets.token_urlsafe(20)
        if curve := _CURVES.get(algorithm):
            self._key = ec.generate_private_key(curve())
            point, size = self._key.public_key().public_numbers(), (curve.key_size + 7) // 8
            self.jwk = {"kty": "EC", "crv": f"P-{curve.key_size}"}
            self.jwk |= {"x": _encoded(point.x, size), "y": _encoded(point.y, size)}
        else:
            self._key = rsa.generate_private_key(65537, bits)
            modulus = self._key.public_key().public_numbers().n
            self.jwk = {"kty": "RSA", "n": _encoded(modulus, bits // 8), "e": "AQAB"}
        self.jwk |= {"kid": self.id} | members

    def token(self, header=None, **claims):
        claims = {"iss": ISSUER, "aud": AUDIENCE, "exp": int(time.time()) + 3600} | claims
        header = {"kid": self.id} | (header or {})
        present = {name: value for name, value in header.items() if value or name == "typ"}
        return jwt.encode(claims, self._key, present.pop("alg", self.algorithm), present)


class Provider:
    """Serves `keys` for the length of a `with` block, and counts its `fetches`.

    An `answer` of (status, body) replaces the keys. While `flowing` is clear, an answer stops short
    of its last byte.
    """

    def __init__(self, *keys, certificate=None):
        self.keys, self.answer, self.fetches = list(keys), None, 0
        self.flowing = threading.Event()
        self.flowing.set()
        provider = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                with contextlib.suppress(OSError):
                    provider._serve(self)

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.path, certificate.key)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        scheme = "https" if certificate else "http"
        self.url = f"{scheme}://127.0.0.1:{self._server.server_port}/keys"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        self.flowing.set()
        self._server.shutdown()
        self._server.server_close()

    def flags(self, issuer=ISSUER, audience=AUDIENCE):
        return ("--jwks-url", self.url, "--jwt-issuer", issuer, "--jwt-audience", audience)

    def _serve(self, request):
        keys = json.dumps({"keys": [key.jwk for key in self.keys]}).encode()
        status, body = self.answer or (200, keys)
        self.fetches += 1
        request.send_response(status)
        request.end_headers()
        request.wfile.write(body[:-1])
        self.flowing.wait(PATIENCE)
        request.wfile.write(body[-1:])
