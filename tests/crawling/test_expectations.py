"""What status 0 promises: `<expect>`, rows at all, whole lists, and pages that are what they seem."""

import gzip

import pytest

from tests import faulty_shop
from tests.crawling.running import crawl, in_order, read_rows
from tests.crawling.site import Response, Shop, Site, shop_flow

ROWS = '<for-each css="li"><item><css name="name">b</css><css name="price">i</css></item></for-each>'
LIST = "<ul><li><b>Ash</b><i>1</i><li><b>Elm</b><li><b>Ash</b><i>3</i><li><b>Yew</b><i>4</i></ul>"


def flow(steps, head=""):
    return f'<flow><param name="site"/>{head}<http url="${{site}}/">{steps}</http></flow>'


def test_each_failed_expectation_names_its_column_and_an_example(tmp_path):
    with Site({"/": LIST}) as site:
        done = crawl(
            tmp_path, site, flow=flow(ROWS, '<expect min-rows="5" filled="name, price" unique="name"/>')
        )
    assert done.returncode == 1
    assert "fewer than min-rows=5: 4 rows" in done.stderr
    assert "'price' is null in 1 of 4 rows, as in the row with name 'Elm'" in done.stderr
    assert "more than one row has name 'Ash'" in done.stderr


def test_expectations_that_hold_are_quiet(tmp_path):
    head = '<expect min-rows="4" filled="price" at-least="75%" unique="name, price"/>'
    with Site({"/": LIST}) as site:
        done = crawl(tmp_path, site, flow=flow(ROWS, head))
    assert (done.returncode, "Problem" in done.stderr) == (0, False)


@pytest.mark.parametrize(
    ("steps", "head", "status"),
    [
        (ROWS, "", 1),
        ('<item><css name="name">b</css></item>', "", 1),
        (ROWS, '<expect min-rows="0"/>', 0),
        (f'<if condition="not(//p)">{ROWS}</if>', "", 0),
    ],
)
def test_a_crawl_that_finds_no_rows_keeps_the_old_file(tmp_path, steps, head, status):
    (tmp_path / "rows.csv").write_text("name\nyesterday\n")
    with Site({"/": "<p>Back soon</p>"}) as site:
        done = crawl(tmp_path, site, "-O", "rows.csv", "-sRETRY_TIMES=0", flow=flow(steps, head))
    assert (done.returncode, "yesterday" in (tmp_path / "rows.csv").read_text()) == (status, bool(status))


def test_tolerate_does_not_excuse_a_list_page(tmp_path):
    with Shop(3, 2) as shop:
        shop.pages["/list"] = lambda hit: (
            shop.list_page(1) if hit.values["page"] == "1" else Response("", 403)
        )
        done = crawl(tmp_path, shop, flow=shop_flow(attributes='tolerate="5"'))
    assert done.returncode == 1
    assert "Paging: 1 page, ended by a loss." in done.stderr and "which the flow allows" not in done.stderr


def test_the_key_of_a_first_page_that_proves_wrong_is_not_remembered(tmp_path):
    steps = """<flow><param name="site"/><for-each range="0..4" as="n"><once key="${n}">
      <http url="${site}/item?n=${n}"><item><text name="n">${n}</text><css name="name">h1</css></item></http>
      </once></for-each></flow>"""
    bad = {"0": faulty_shop.FAULTS["captcha"][2]}
    with Site({"/item": lambda hit: bad.get(hit.values["n"]) or faulty_shop.item_page("rug", 1)}) as site:
        options = "-sNARY_STATE=seen.db", "-sCONCURRENT_REQUESTS=1"
        assert crawl(tmp_path, site, *options, flow=steps).returncode == 1
        bad.clear()
        done = crawl(tmp_path, site, *options)
    assert (done.returncode, done.stdout) == (0, '{"n": 0, "name": "Rug b"}\n')


CUT = (
    200,
    {**faulty_shop.HTML, "Content-Encoding": "gzip"},
    gzip.compress(faulty_shop.list_page("lamp", 1).encode())[:-40],
)


@pytest.mark.parametrize("is_lasting", [False, True], ids=["passing", "lasting"])
@pytest.mark.parametrize(
    ("seed", "paging", "has_wrappers"), [(1, 'next-text="Next"', False), (2, 'param="page"', True)]
)
def test_a_shop_with_swapped_responses_gives_the_right_rows_or_status_1(
    tmp_path, seed, paging, has_wrappers, is_lasting
):
    shop = faulty_shop.FaultyShop(seed, 0.3, is_lasting=is_lasting, faults={**faulty_shop.FAULTS, "cut": CUT})
    if has_wrappers:
        faulty_shop.train_wrappers(tmp_path)

    class Served(Site):
        def answer(self, hit):
            status, headers, body = shop.answer(hit.method, hit.target)
            return Response(body, status, headers)

    with Served() as site:
        steps = faulty_shop.steps(paging, tmp_path if has_wrappers else None)
        done = crawl(tmp_path, site, "-O", "rows.csv", "-sRETRY_TIMES=3", flow=f"<flow>{steps}</flow>")
    assert shop.swapped
    assert done.returncode == is_lasting, (shop.swapped, done.stderr)
    assert is_lasting or in_order(read_rows(tmp_path / "rows.csv")) == in_order(faulty_shop.wanted_rows())
