"""Drives Hawser's programs from outside, knowing only the .proto files and the command line."""

from harness.broker import ANY_PORTS, WEB, Broker, failure, workers
from harness.cli import Cli, Running
from harness.commands import authenticate, join, leave, perform, publish, subscribe, unsubscribe
from harness.connection import Code, Connection, code_of, kind_of
from harness.events import data_of, kinds, offsets, span
from harness.gate import Gate
from harness.programs import SERVER, built, environment, run
from harness.waiting import PATIENCE, wait_until
from hawser.v1 import broker_pb2 as pb

KIB = 1024
MIB = 1024 * KIB

__all__ = [
    "ANY_PORTS",
    "KIB",
    "MIB",
    "PATIENCE",
    "SERVER",
    "WEB",
    "Broker",
    "Cli",
    "Code",
    "Connection",
    "Gate",
    "Running",
    "authenticate",
    "built",
    "code_of",
    "data_of",
    "environment",
    "failure",
    "join",
    "kind_of",
    "kinds",
    "leave",
    "offsets",
    "pb",
    "perform",
    "publish",
    "run",
    "span",
    "subscribe",
    "unsubscribe",
    "wait_until",
    "workers",
]
