"""A long training goes on in other processes."""

import pytest

import scrapy_nary
from scrapy_nary.learning import workers
from tests.learning.layouts import LAYOUTS


@pytest.mark.parametrize("name", ["list", "xml-rotated"])
def test_workers_learn_the_same_wrapper(name, monkeypatch):
    examples = [LAYOUTS[name].page(seed, missing="price") for seed in range(2)]
    alone = scrapy_nary.train(examples)
    sent = []
    portable = workers._portable
    monkeypatch.setattr(workers, "_ALONE_SECONDS", -1)
    monkeypatch.setattr(workers, "cpu_count", lambda: 2)
    monkeypatch.setattr(workers, "_portable", lambda seeding: sent.append(seeding) or portable(seeding))
    assert scrapy_nary.train(examples).dumps() == alone.dumps()
    assert sent
