import os
import re

import pytest
from hypothesis import HealthCheck, settings

from support import KINDS, make_kind, need_gpu

# JAX would otherwise take most of a GPU that PyTorch and CuPy share with it.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# For the tests of sharding.
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=120, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--forbid-missing", action="store_true", help="fail a test that skips for want of a package")


def forbid_missing(report, config):
    """CuPy is exempt, as it needs a GPU."""
    if report.skipped and config.getoption("--forbid-missing") and isinstance(report.longrepr, tuple):
        reason = report.longrepr[2]
        if re.search("not installed|could not import", reason) and "cupy" not in reason:
            report.outcome, report.longrepr = "failed", reason
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return forbid_missing((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return forbid_missing((yield), collector.config)


@pytest.fixture(params=KINDS)
def kind(request):
    """Each sort of array that is installed and has its device."""
    return make_kind(request.param)


@pytest.fixture(params=[name for name in KINDS if not name.startswith("jax")])
def mutable_kind(request):
    return make_kind(request.param)


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    if request.param == "gpu":
        need_gpu()
    return request.param
