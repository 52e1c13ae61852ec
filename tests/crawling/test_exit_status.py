"""Exit statuses under Scrapy's commands, and exceptions in a program."""

import json
import subprocess

import pytest

from tests.crawling.project import ADDON
from tests.crawling.running import FAST
from tests.crawling.site import Response, Shop, shop_flow
from tests.processes import forked_python
from tests.support import scrapy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["walker", '-sNARY_WRAPPERS={"/list": "absent.json"}'], "absent.json"),
        (["broken"], "broken.xml:2: "),
        (["broken", "-sFORCE_CRAWLER_PROCESS=1"], "broken.xml:2: "),
        (["nary"], "-a flow=site.xml"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(project, arguments, message):
    folder = project(ADDON + 'NARY_FLOWS = "flows"\nLOG_LEVEL = "WARNING"')
    (folder / "rows.csv").write_text("kept")
    with Shop() as shop:
        done = scrapy("crawl", *arguments, f"-asite={shop.url}", "-O", "rows.csv", cwd=folder)
    assert (done.returncode, shop.hits) == (2, [])
    assert (
        done.stderr.splitlines()[-1].startswith("error: ")
        and "Traceback" not in done.stderr
        and message in done.stderr
    )
    assert (folder / "rows.csv").read_text() == "kept"


def test_a_program_that_runs_the_crawler_gets_exceptions_and_stats(tmp_path):
    script = """import json, sys
from scrapy.crawler import AsyncCrawlerProcess
from scrapy_nary import FlowSpider
process = AsyncCrawlerProcess({"LOG_ENABLED": False, "AUTOTHROTTLE_ENABLED": False})
crawler = process.create_crawler(FlowSpider)
bad = process.crawl(FlowSpider, flow="absent.xml")
process.crawl(crawler, flow="flow.xml", site=sys.argv[1])
process.start()
stats = crawler.stats.get_stats()
print(json.dumps([type(bad.exception()).__name__, stats["nary/rows"], stats["nary/exit_status"]]))
"""
    (tmp_path / "flow.xml").write_text(shop_flow())
    with Shop() as shop:
        done = subprocess.run([forked_python(), "-c", script, shop.url], cwd=tmp_path, capture_output=True)
    assert json.loads(done.stdout) == ["FlowError", 12, 0]


def test_a_script_can_give_the_command_its_arguments(tmp_path):
    (tmp_path / "flow.xml").write_text(shop_flow())
    script = "from scrapy.cmdline import execute; execute(['scrapy', 'nary', 'check', 'flow.xml'])"
    done = subprocess.run(
        [forked_python(), "-c", script, "train"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_runspider_needs_no_project_to_end_with_status_1(tmp_path):
    (tmp_path / "flow.xml").write_text(shop_flow())
    spider = "import scrapy_nary\nclass Mine(scrapy_nary.FlowSpider):\n    flow = 'flow.xml'"
    (tmp_path / "mine.py").write_text(spider)
    with Shop(1, 2, pages={"/item/0": Response("", 404)}) as shop:
        done = scrapy("runspider", "mine.py", f"-asite={shop.url}", *FAST, cwd=tmp_path)
    assert done.returncode == 1 and "Lost 1 page:" in done.stderr
