import gc
import multiprocessing
import os

import pytest
from hypothesis import settings

from tests.processes import forked_python

# The first cookie would make Scrapy download the public suffix list.
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""

# Without bytecode, each of the tests' hundreds of `scrapy` processes would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Each collection walks thousands of collected tests.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure(config):
    if getattr(config.option, "numprocesses", None):
        forked_python()  # Before the workers start, so that they find its server.
    if hasattr(config, "workerinput"):
        multiprocessing.set_executable(forked_python())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program that a test needs, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("NARY_FAIL_ON_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"skipped under NARY_FAIL_ON_SKIP: {report.longrepr[-1]}"
    return report
