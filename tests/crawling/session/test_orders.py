"""An order that was under way when its crawl ended may have been taken."""

import signal
import threading

import pytest

from tests.crawling.running import command, crawl, in_order, read_rows, started, wait_until
from tests.crawling.site import Shop

FLOW = """<flow><param name="site"/><for-each values="a, b, c, d" as="k">
  <http url="${site}/order?k=${k}" method="post"><item><css name="k">.ref</css></item></http>
</for-each></flow>"""


@pytest.mark.parametrize(("stop", "slow"), [(signal.SIGKILL, "a"), (signal.SIGTERM, "b")])
def test_a_resume_sends_the_orders_that_had_not_left_and_a_retry_the_one_that_had(tmp_path, stop, slow):
    orders, has_ended = [], threading.Event()

    def order(hit):
        orders.append(key := hit.values["k"])
        if key == slow:
            has_ended.wait(60)
        return f"<p class='ref'>{key}</p>"

    (tmp_path / "flow.xml").write_text(FLOW)
    options = "-O", "rows.csv", "-sJOBDIR=job", "-sCONCURRENT_REQUESTS_PER_DOMAIN=1", "--lost", "lost"
    with Shop(pages={"/order": order}) as shop:
        with started(tmp_path, command(shop, *options)) as process:
            wait_until(lambda: slow in orders)
            process.send_signal(stop)
            process.communicate()
        has_ended.set()
        done = crawl(tmp_path, shop, *options)
        assert (done.returncode, orders) == (1, list("abcd")) and "may have taken effect" in done.stderr
        if stop == signal.SIGKILL:
            assert crawl(tmp_path, shop, *options, "--retry", "lost").returncode == 0
            assert in_order(read_rows(tmp_path / "rows.csv")) == [{"k": it} for it in "abcd"]
