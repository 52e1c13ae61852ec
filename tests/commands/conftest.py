import pytest

import scrapy_nary
from tests.support import ROOT


@pytest.fixture(scope="session")
def stock_wrapper(tmp_path_factory):
    path = tmp_path_factory.mktemp("wrapper") / "stock.json"
    scrapy_nary.train(ROOT / "sample_project/examples/stock").save(path)
    return path
