"""Finding and running the programs under test."""

import os
import subprocess
from pathlib import Path

from harness.waiting import PATIENCE

_ROOT = Path(__file__).parents[3]


def built(path):
    """Where Bazel put an output such as "client/hawser", whether or not it runs this test."""
    return _ROOT / path if "TEST_SRCDIR" in os.environ else _ROOT / "bazel-bin" / path


SERVER = built("server/hawser-server")


def environment(variables=None):
    """This process's, with no HAWSER_ setting but `variables`. None leaves a variable unset."""
    inherited = {name: v for name, v in os.environ.items() if not name.startswith("HAWSER_")}
    return {name: v for name, v in (inherited | (variables or {})).items() if v is not None}


def run(*command, env=None, input="", text=True):
    """Runs a program to its end, and returns the CompletedProcess with its output."""
    return subprocess.run(
        [str(word) for word in command],
        env=environment(env),
        input=input,
        text=text,
        capture_output=True,
        timeout=PATIENCE,
    )
