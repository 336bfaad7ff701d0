import pytest

from linuxops_env.host.backends import Platform
from linuxops_env.host.real import doctor


@pytest.fixture(scope="session", autouse=True)
def twin_is_available():
    if lacking := [finding.need for finding in doctor.for_guests() if finding.problem]:
        pytest.skip(f"the real twin lacks {', '.join(lacking)}; see `linuxops-env doctor`")


@pytest.fixture
def real():
    host = Platform("real").open()
    yield host
    host.close()
