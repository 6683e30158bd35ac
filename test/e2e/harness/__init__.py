"""Drives Hawser's programs from outside, knowing only the .proto files and the command line."""

from harness.broker import Broker
from harness.commands import join, leave, perform, publish, subscribe, unsubscribe
from harness.connection import Code, Connection, code_of, kind_of
from harness.programs import SERVER, built, environment, run
from harness.waiting import PATIENCE, wait_until
from hawser.v1 import broker_pb2 as pb

KIB = 1024
MIB = 1024 * KIB

__all__ = [
    "KIB",
    "MIB",
    "PATIENCE",
    "SERVER",
    "Broker",
    "Code",
    "Connection",
    "built",
    "code_of",
    "environment",
    "join",
    "kind_of",
    "leave",
    "pb",
    "perform",
    "publish",
    "run",
    "subscribe",
    "unsubscribe",
    "wait_until",
]
