"""The sample project, deployed as an egg to a real Scrapyd."""

import json
import os
import shutil
import subprocess
import sys
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tests.crawling.running import free_port, listening, read_rows, wait_until
from tests.processes import forked_python
from tests.support import ROOT

SAMPLE = ROOT / "sample_project"


def test_the_sample_project_runs_from_its_egg(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SAMPLE)
    from demo_site.server import serving

    port, server, source = free_port(), tmp_path / "server", tmp_path / "source"
    server.mkdir()
    (server / "scrapyd.conf").write_text(
        f"[scrapyd]\nhttp_port = {port}\npoll_interval = 0.1\nitems_dir = items"
    )
    shutil.copytree(SAMPLE, source)
    (source / "scrapy.cfg").write_text((SAMPLE / "scrapy.cfg").read_text().replace("6800", str(port)))

    def ask(name, search="?project=shop", **form):
        url = f"http://127.0.0.1:{port}/{name}.json{search}"
        return json.load(build_opener(ProxyHandler({})).open(url, urlencode(form).encode() or None))

    scripts = os.path.dirname(sys.executable)
    with listening([forked_python(), f"{scripts}/scrapyd"], port, cwd=server), serving() as site:
        subprocess.run(
            [forked_python(), f"{scripts}/scrapyd-deploy"], cwd=source, check=True, capture_output=True
        )
        shutil.rmtree(source)
        assert {"nary", "products", "stock"} <= set(ask("listspiders")["spiders"])
        ask("schedule", "", project="shop", spider="products", site=site, query="desk", jobid="flow")
        ask("schedule", "", project="shop", spider="stock", site=site, jobid="python")
        login = {"site": site, "password": "open-sesame"}
        ask("schedule", "", project="shop", spider="orders", state="returned", jobid="include", **login)
        wait_until(lambda: len(ask("listjobs")["finished"]) == 3)
    products = read_rows(server / "items/shop/products/flow.jl")
    assert products and all("desk" in row["name"].lower() for row in products)
    assert f"{len(products)} rows" in (server / "logs/shop/products/flow.log").read_text()
    assert len(read_rows(server / "items/shop/stock/python.jl")) > 10
    assert len(read_rows(server / "items/shop/orders/include.jl")) > 10
