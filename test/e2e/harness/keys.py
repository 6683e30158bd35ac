"""Signing keys, tokens and certificates, made by libraries that the broker does not use."""

import contextlib
import datetime
import ipaddress
import secrets
import ssl
import time

import grpc
import jwt
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from harness.web import http_client

ALGORITHMS = ("HS256", "RS256", "ES256")


def private_pem(key):
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def public_pem(key):
    return key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def _write(folder, content):
    path = folder / secrets.token_hex(4)
    path.write_bytes(content)
    return path


def bearer(token):
    """The metadata that carries a token."""
    return {"authorization": f"Bearer {token}"}


def gets_in(broker, credentials, listener="grpc"):
    """Whether a call on a new socket reaches the server, which has no such method."""
    if listener == "web":
        tls = credentials and credentials.context
        with contextlib.suppress(OSError), http_client(broker.web, tls) as client:
            client.request("GET", "/no/method")
            return client.getresponse().status == 404
        return False
    with (
        pytest.raises(grpc.RpcError) as answer,
        broker.dial(broker.addresses[listener], credentials) as channel,
    ):
        channel.unary_unary("/no/method")(b"")
    assert answer.value.code() in (grpc.StatusCode.UNIMPLEMENTED, grpc.StatusCode.UNAVAILABLE)
    return answer.value.code() == grpc.StatusCode.UNIMPLEMENTED


class Signer:
    """A new key. `flags` make a broker trust it, and `cli_flags` make `hawser token` use it."""

    def __init__(self, folder, algorithm="HS256"):
        self.algorithm = algorithm
        if algorithm == "HS256":
            self.signing_key = self.verifying_key = secrets.token_hex(32).encode()
            path = _write(folder, self.signing_key + b"\n")
            self.flags, self.cli_flags = ("--jwt-secret-file", path), ("--secret-file", path)
            return
        is_rsa = algorithm == "RS256"
        key = (
            rsa.generate_private_key(65537, 2048)
            if is_rsa
            else ec.generate_private_key(ec.SECP256R1())
        )
        self.signing_key, self.verifying_key = private_pem(key), public_pem(key)
        self.flags = ("--jwt-public-key-file", _write(folder, self.verifying_key))
        self.cli_flags = ("--private-key-file", _write(folder, self.signing_key))

    def token(self, ttl=3600, **claims):
        """A claim that is None is left out."""
        claims = {"exp": time.time() + ttl} | claims
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, self.signing_key, self.algorithm)


class Certificate:
    """For `name` and 127.0.0.1, in the files `path` and `key`. With no issuer, an authority's.

    `days` are when it starts and ends, from now.
    """

    def __init__(self, folder, name, issuer=None, days=(-1, 1)):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        signer = issuer or self
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        names = [x509.DNSName(name), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        certificate = (
            x509.CertificateBuilder()
            .subject_name(self._name)
            .issuer_name(signer._name)
            .public_key(self._key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now + days[0] * day)
            .not_valid_after(now + days[1] * day)
            .add_extension(x509.BasicConstraints(issuer is None, None), critical=True)
            .add_extension(x509.SubjectAlternativeName(names), critical=False)
            .sign(signer._key, hashes.SHA256())
        )
        self.path = _write(folder, certificate.public_bytes(Encoding.PEM))
        self.key = _write(folder, private_pem(self._key))
        self.flags = ("--tls-cert", self.path, "--tls-key", self.key)

    def issue(self, name, **arguments):
        return Certificate(self._folder, name, issuer=self, **arguments)

    def overwrite(self, other):
        """Writes this certificate and key into the other's files, in place."""
        other.path.write_bytes(self.path.read_bytes())
        other.key.write_bytes(self.key.read_bytes())

    def trusted(self, presenting=None):
        """The credentials of a client that trusts this authority."""
        files = (self.path, presenting.key, presenting.path) if presenting else (self.path,)
        credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
        credentials.context = ssl.create_default_context(cafile=self.path)  # For the web listener.
        if presenting:
            credentials.context.load_cert_chain(presenting.path, presenting.key)
        return credentials
