"""Rails applications in front of a broker, or behind one."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest
from process import ROOT
from rails import SYSTEM, Application, output_of


@pytest.fixture(scope="session")
def shared():
    """A folder that Ruby can see. It has the gem, built and installed."""
    with tempfile.TemporaryDirectory(dir=SYSTEM / "tmp") as name:
        folder = Path(name)
        gem = folder / "hawser-rails.gem"
        output_of(ROOT / "client/rails/build-gem", gem)
        install = ("gem", "install", "--local", "--ignore-dependencies", "-N")
        output_of(*install, "-i", folder / "gems", gem)
        yield folder


@pytest.fixture(scope="session")
def make_application(shared):
    """Takes a rackup file of this folder, and what cable.yml says."""

    def make(rackup="app.ru", **cable):
        folder = Path(tempfile.mkdtemp(dir=shared))
        shutil.copy(Path(__file__).with_name(rackup), folder / "config.ru")
        return Application(folder, shared / "gems", **cable)

    return make


@pytest.fixture
def running(start_broker):
    """Enters a context until the test ends, which is before the brokers do."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def start_worker(make_application, running):
    """Starts hawser-rails for a broker, and waits until it has attached."""

    def start(broker, threads=4, wait=True, **cable):
        worker = running(make_application(**Application.behind(broker) | cable).worker(threads))
        if wait:
            worker.wait_for("attached to")
        return worker

    return start
