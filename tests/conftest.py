import logging

import pytest
from hypothesis import settings

from linuxops_env.host.sim.host import SimHost
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.tasks import suites

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_hidden_crash(request, caplog):
    """The product logs its own faults and goes on, so a test has to look for them."""
    yield
    if request.node.get_closest_marker("logs_errors") is None:
        errors = [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
        assert not errors, caplog.handler.format(errors[0])


@pytest.fixture
def redrawn(monkeypatch):
    """The suites are at a version that has redrawn the generated repairs."""
    monkeypatch.setattr(suites, "VERSION", max(5, suites.VERSION))


@pytest.fixture
def host():
    """A healthy simulated host whose shell is in an empty /tmp/w."""
    host = SimHost.open()
    host.mkdir("/tmp/w")
    host.start_in("/tmp/w")
    yield host
    host.close()


@pytest.fixture
def small_budget(host, monkeypatch):
    """A runaway ends in a tenth of the time."""
    monkeypatch.setattr(Budget, "step_work", Budget.step_work // 10)


@pytest.fixture
def sh(host):
    """Run a script and give its standard output. It must need nothing that is unsupported."""

    def run(script):
        done = host.bash(script)
        assert done.unsupported == (), done.stderr
        return done.stdout

    return run
