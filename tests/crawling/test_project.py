"""A project is changed only if it uses us."""

import pytest

from tests.crawling.running import make_project
from tests.support import scrapy

SPIDER = """
import scrapy


class Plain(scrapy.Spider):
    name = "plain"

    async def start(self):
        yield {"formats": " ".join(sorted(self.settings.getwithbase("FEED_EXPORTERS")))}
"""


def test_a_project_that_does_not_use_us_has_only_the_formats_of_scrapy(tmp_path):
    make_project(tmp_path, spiders=SPIDER)
    done = scrapy("crawl", "plain", "-O", "rows.tsv", cwd=tmp_path)
    assert done.returncode == 2 and "Unrecognized output format 'tsv'" in done.stderr
    assert "xlsx" not in done.stderr


@pytest.mark.parametrize(
    "settings",
    [
        "import scrapy_nary\nADDONS = {scrapy_nary.Addon: 100}",
        'ITEM_PIPELINES = {"scrapy_nary.WrapperPipeline": 0}',
        'NARY_STATE = "seen.db"',
    ],
)
def test_a_project_that_uses_us_has_our_formats_too(tmp_path, settings):
    make_project(tmp_path, settings, SPIDER)
    assert scrapy("crawl", "plain", "-O", "rows.tsv", cwd=tmp_path).returncode == 0
    assert {"json", "tsv", "xlsx"} <= set((tmp_path / "rows.tsv").read_text().split())
