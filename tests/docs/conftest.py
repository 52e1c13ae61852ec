import os
import shutil
import sys

import pytest

from tests.processes import forked_scrapy
from tests.support import ROOT


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory, in which a shell finds this Python and `scrapy`."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(forked_scrapy().parent), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def project(folder):
    """A copy of the sample project as the working directory."""
    return shutil.copytree(ROOT / "sample_project", folder, dirs_exist_ok=True)
