import json
import warnings
from dataclasses import replace
from http.server import BaseHTTPRequestHandler

import pytest

import scrapy_nary
from scrapy_nary import DriftWarning, Wrapper
from scrapy_nary.drift import sample
from scrapy_nary.drift.monitor import observe
from scrapy_nary.drift.review import Review, read_doubts
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.page.document import parse
from scrapy_nary.wrapper import filters
from scrapy_nary.wrapper.rules import Seed
from tests.repair.shop import cards, detail, drifts, frame, products, table, trained
from tests.support import scrapy, serving


def with_odd(page, row, **values):
    rows = products(page)
    rows[row] |= values
    return cards(rows)


def cells(wrapper, page):
    return [(doubt.row, doubt.column) for doubt in wrapper.doubts(page)]


@pytest.mark.parametrize("design", [cards, table])
def test_pages_like_those_that_were_learnt_have_none(design):
    pages = [products(1), products(5), products(6, 1), products(7, 40), []]
    assert [trained(design).doubts(design(rows)) for rows in pages] == [[]] * 5


def test_a_new_kind_names_its_cell_and_a_value_that_is_absent_is_no_doubt():
    rows = products(3)
    rows[1]["price"], rows[2]["price"], rows[4]["maker"] = "Ask us", "n/a", None
    (kind,) = trained(cards).doubts(cards(rows))
    assert (kind.row, kind.column) == (1, "price") and '"Ask us"' in kind.reason


def test_a_gap_is_a_doubt_until_a_close_look_clears_it():
    wrapper, page = trained(cards), parse(with_odd(3, 0, maker=None))
    rows = wrapper.extract(page)
    (gap,) = observe(wrapper, page, rows, 100).doubts
    assert (gap.row, gap.column) == (0, "maker") and "always filled" in gap.reason
    assert observe(wrapper, page, rows, 0).doubts == ()


def learnt(page, values):
    wrapper = scrapy_nary.train([(page(*it.values()), [it]) for it in values])
    return Wrapper.loads(wrapper.dumps(), "saved")


def test_a_gap_is_a_doubt_where_the_value_is_still_on_the_page():
    def page(name, town, label="Town"):
        return f"<h1>{name}</h1><p>Makers of lamps</p><dl><dt>{label}</dt><dd>{town}</dd></dl>"

    wrapper = learnt(page, [{"name": "Alder", "town": "Leeds"}, {"name": "Birch", "town": "York"}])
    moved = page("Cove", "Bath", "Based in")
    assert wrapper.extract(moved, warn=False) == [{"name": "Cove", "town": None}]
    (doubt,) = wrapper.doubts(moved)
    assert (doubt.row, doubt.column) == (0, "town") and "Bath" in doubt.reason
    assert wrapper.doubts("<h1>Cove</h1><p>Makers of lamps</p><dl></dl>") == []


def test_a_copy_in_the_code_is_a_doubt_where_the_page_shows_another_value():
    def page(name, score, shown=None):
        return f'<meta itemprop="score" content="{score}"><h1>{name}</h1><p><b>{shown or score}</b></p>'

    wrapper = learnt(page, [{"name": "Alder", "score": "7.5"}, {"name": "Birch", "score": "6.1"}])
    assert wrapper.extract(page("Cove", "8", "8.0")) == [{"name": "Cove", "score": "8"}]
    assert cells(wrapper, page("Cove", "8", "8.0")) == [(0, "score")]
    assert cells(wrapper, page("Cove", "8.2")) == []


def test_a_message_in_a_script_does_not_explain_a_page_without_rows():
    script = '<script type="application/json">{"empty": "No results found"}</script>'
    assert cells(trained(detail), frame(f"<div>Lamp</div>{script}")) == [(None, None)]


def test_a_second_candidate_is_a_doubt_unless_a_labelled_page_had_one():
    def page(number, old=""):
        return f'<h1>Lamp {number}</h1><p><i class="price">${number}.50</i> <i class="price">{old}</i></p>'

    def learn(old):
        wrapper = scrapy_nary.train(
            [(page(n, old), [{"name": f"Lamp {n}", "price": f"${n}.50"}]) for n in (1, 2)]
        )
        return Wrapper.loads(wrapper.dumps(), "lamps")

    (doubt,) = learn("").doubts(page(3, "$9.00"))
    assert (doubt.row, doubt.column) == (0, "price") and "$9.00" in doubt.reason
    assert learn("$8.00").doubts(page(3, "$9.00")) == []


def test_missing_rows_have_no_index():
    assert cells(trained(cards), table(products(3))) == [(None, None)]
    assert trained(cards).doubts(frame("<p>No results found</p>")) == []


def test_a_form_that_training_did_not_show_is_no_drift():
    wrapper = trained(detail)
    pages = [detail(page)[0] for page in range(3, 7)]
    pages = [page[: page.index("<dt>Weight")] + page[page.index("kg</dd>") + 7 :] for page in pages]
    assert drifts(wrapper, pages) == []


def test_a_second_template_that_lacks_a_field_is_no_drift():
    def page(name, year, maker, box="article"):
        extra = f"<p>Maker: <i>{maker}</i></p>" if maker else ""
        return frame(f'<div class="{box}"><h1>{name}</h1><p>Year: <b>{year}</b></p>{extra}</div>')

    known = [("Alder", "1990", "Lumo"), ("Birch", "2004", "Glow")]
    wrapper = learnt(page, [dict(zip(("name", "year", "maker"), it, strict=True)) for it in known])
    assert drifts(wrapper, [page("Cove", "2011", None, "brief")]) == []


def test_a_label_in_another_record_below_does_not_make_a_gap_drift():
    def page(name, year, maker):
        extra = f"<dt>Maker</dt><dd>{maker}</dd>" if maker else ""
        part = "<section><dl><dt>Year</dt><dd>19{}</dd><dt>Maker</dt><dd>{}works</dd></dl></section>"
        below = part.format(year[2:] + "1", name)
        return frame(f'<h1>{name}</h1><dl id="own"><dt>Year</dt><dd>{year}</dd>{extra}</dl>{below}')

    known = [("Alder", "1990", "Lumo"), ("Birch", "2004", "Glow")]
    wrapper = learnt(page, [dict(zip(("name", "year", "maker"), it, strict=True)) for it in known])
    assert wrapper.extract(page("Cove", "2011", None), warn=False)[0]["maker"] is None
    assert drifts(wrapper, [page("Cove", "2011", None)]) == []


def test_one_row_where_training_had_three_is_no_drift():
    def page(names, notes=()):
        items, others = ("".join(f"<li>{it}</li>" for it in some) for some in (names, notes))
        return frame(f'<ul id="topics">{items}</ul><blockquote><ol>{others}</ol></blockquote>')

    known = [("Alder", "Birch", "Cove"), ("Dune", "Elm", "Fern")]
    wrapper = scrapy_nary.train([(page(it), [{"name": name} for name in it]) for it in known])
    assert drifts(wrapper, [page(["Gale"], ["Heath", "Isle", "Jade", "Kelp"])]) == []


def test_a_shorter_number_makes_no_new_kind():
    def page(numbers):
        return frame("<ul>" + "".join(f"<li><b>Item {n}</b> <i>${n}.50</i></li>" for n in numbers) + "</ul>")

    rows = [{"name": f"Item {n}", "price": f"${n}.50"} for n in range(10, 14)]
    wrapper, pages = scrapy_nary.train([(page(range(10, 14)), rows)]), [page(range(1, 5))] * 30
    assert drifts(wrapper, pages) == [] and wrapper.doubts(pages[0]) == []


def test_extract_warns_of_drift_once():
    wrapper = Wrapper.loads(trained(cards).dumps(), "cards")
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", DriftWarning)
        wrapper.extract(with_odd(3, 0, price="Ask us"))
        wrapper.extract(table(products(4)), warn=False)
        assert not seen
        for page in (4, 5):
            assert wrapper.extract(table(products(page))) == []
    (warning,) = seen
    assert "scrapy nary repair" in str(warning.message) and warning.filename == __file__


def test_a_review_keeps_twenty_pages_and_every_kind(tmp_path):
    wrapper, review = trained(cards), Review(keeps_pages=True)
    kinds = [{"price": "Ask"}, {"was": "Ask"}, {"maker": "12"}, {"name": "12"}]
    kinds += [
        one | other for n, one in enumerate(kinds) for other in kinds[n + 1 :] if one.keys() != other.keys()
    ]
    pages = [with_odd(page, 1, **odd) for odd in kinds for page in range(3, 8)]
    for page in [*pages, table(products(3))]:
        document = parse(page, "https://shop.test/../a%2F..%2Fb?key=1")
        review.add(observe(wrapper, document, wrapper.extract(document, warn=False)), document)
    assert review.save(tmp_path) == review.save(tmp_path) == len(list(tmp_path.glob("a-b-*.html"))) == 20
    saved = list(read_doubts(tmp_path).values())
    assert saved[0][0].row is None
    assert len({frozenset(it.reason for it in doubts) for doubts in saved}) >= len(kinds)


def test_extract_saves_pages_that_the_labeller_and_training_open(tmp_path):
    trained(cards).save(tmp_path / "w.json")
    (tmp_path / "pages").mkdir()
    (tmp_path / "examples").mkdir()
    (tmp_path / "examples/odd.html").write_text(cards(products(1)))
    (tmp_path / "examples/odd.json").write_text(json.dumps(products(1)))
    (tmp_path / "pages/good.html").write_text(cards(products(3)))
    (tmp_path / "pages/odd.html").write_text(odd := with_odd(4, 2, price="Ask us"))
    done = scrapy("nary", "extract", "w.json", "pages", "--review", "examples", cwd=tmp_path)
    assert done.returncode == 0
    assert "1 of 2 pages has doubts, such as pages/odd.html, row 3: 'price' is \"Ask us\"" in done.stderr
    assert "scrapy nary label examples" in done.stderr
    ((name, (doubt,)),) = read_doubts(tmp_path / "examples").items()
    assert (tmp_path / "examples" / name).read_text() == odd and (doubt.row, doubt.column) == (2, "price")
    assert (tmp_path / "examples/odd.html").read_text() == cards(products(1))
    assert len(Folder(tmp_path / "examples").pages) == 2
    assert scrapy_nary.train(tmp_path / "examples").extract(cards(products(3))) == products(3)


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=cp1252")
        self.end_headers()
        self.wfile.write(f"{with_odd(4, 2, price='Réservé')}<!-- {self.path} -->".encode("cp1252"))

    def log_message(self, *args):
        pass


def test_a_crawl_sums_up_its_doubts_and_saves_no_secret(tmp_path):
    trained(cards).save(tmp_path / "w.json")
    with serving(Shop) as url:
        (tmp_path / "flow.xml").write_text(
            '<flow name="shop"><param name="key" secret="true"/>'
            f'<http url="{url}/lamps?key=${{key}}"><extract wrapper="w.json"/></http></flow>'
        )
        arguments = "-a", "key=open-sesame-123", "--review", "review", "-s", "ROBOTSTXT_OBEY=0"
        done = scrapy("nary", "crawl", "flow.xml", *arguments, cwd=tmp_path)
    assert done.returncode == 0 and "1 of 1 page has doubts" in done.stderr
    files = list((tmp_path / "review").iterdir())
    assert len(files) == 2 and not any("sesame" in f"{it}{it.read_bytes()}{done.stderr}" for it in files)
    (page,) = (tmp_path / "review").glob("lamps-*.html")
    assert trained(cards).extract(page)[2]["price"] == "Réservé"


def test_the_pipeline_sums_up_its_doubts(tmp_path):
    trained(cards).save(tmp_path / "w.json")
    with serving(Shop) as url:
        (tmp_path / "shop.py").write_text(
            "import scrapy, scrapy_nary\n"
            "class Shop(scrapy.Spider):\n"
            f"    name, start_urls = 'shop', [{url!r}]\n"
            "    custom_settings = {'ITEM_PIPELINES': {'scrapy_nary.WrapperPipeline': 1}}\n"
            "    def parse(self, response):\n"
            "        yield scrapy_nary.Page(response, 'w.json')\n"
        )
        done = scrapy("runspider", "shop.py", "-s", "NARY_REVIEW=review", "-L", "INFO", cwd=tmp_path)
    assert "1 of 1 page has doubts" in done.stderr and "'nary/pages_with_doubts': 1" in done.stderr
    assert [[it.row for it in doubts] for doubts in read_doubts(tmp_path / "review").values()] == [[2]]


def test_a_sample_of_a_long_page_shows_its_unread_record_and_numbers_its_rows(monkeypatch):
    monkeypatch.setattr(sample, "LONG_PAGE", 100)
    monkeypatch.setattr(sample, "MAX_ROWS", 10)
    monkeypatch.setattr("scrapy_nary.page.long_lists._LONG_LIST", 100)
    usual, rows = trained(cards), [row for page in range(3, 53) for row in products(page)]
    rule = ((filters.Test("self", "class", "card"), filters.Test("self", "class", "new", negated=True)),)
    wrapper = Wrapper(usual.columns, [replace(usual.cascades[0], seed=Seed("div", rule))], usual.profile)
    rows[333]["price"] = "Ask us"
    page = cards(rows)
    at = page.index('class="card"', len(page) // 2 + 3000)
    document = parse(page[:at] + page[at:].replace("card", "card new", 1))
    found = wrapper.extract(document, warn=False)
    assert len(found) == 399 and 10 < len(sample.sample_of(wrapper, document, found).numbers) < 250
    doubts = observe(wrapper, document, found).doubts
    assert [(it.row, it.cause) for it in doubts] == [(None, "unread_rows"), (332, "new_kind")]
    assert "at least 1 record more than the 399 read" in doubts[0].reason


def test_a_wrapper_that_misses_its_labels_doubts_every_page():
    def page(words):
        return "".join(f"<p class=word>{it}</p>" for it in words)

    labels = [{"word": "oak", "next": "fir"}, {"word": "elm", "next": "oak"}, {"word": "ash", "next": "ash"}]
    wrapper = scrapy_nary.train([(page(["oak", "elm", "ash", "fir"]), labels)])
    assert not wrapper.report.exact
    wrapper, other = Wrapper.loads(wrapper.dumps(), "saved"), parse(page(["yew", "box", "bay", "fig"]))
    doubt, *_ = observe(wrapper, other, wrapper.extract(other), 100).doubts
    assert doubt.row is None and "wrong in its own training" in doubt.reason


def test_an_unlabelled_row_of_a_labelled_page_does_not_hide_its_like():
    def page(start, odd):
        rows = [{"name": f"Shop {n}", "phone": f"555 01{n}"} for n in range(start, start + 8)]
        lines = [f"{'Closed for now<br>' * (n == odd)}{it['phone']}" for n, it in enumerate(rows)]
        items = (f"<li><b>{it['name']}</b><br>{line}</li>" for it, line in zip(rows, lines, strict=True))
        return f"<ul>{''.join(items)}</ul>", rows

    wrapper = scrapy_nary.train([(html, rows[:3]) for html, rows in (page(10, 5), page(20, 6))])
    html, rows = page(30, 4)
    assert [n for n, row in enumerate(wrapper.extract(html)) if row != rows[n]] == [4]
    assert cells(wrapper, html) == [(4, "phone")] and cells(wrapper, page(40, None)[0]) == []


def test_a_featured_record_in_other_markup_is_a_doubt():
    def page(number, featured=0):
        def facts(row):
            link = f"<a href={row['link']}>More</a>"
            return f"{link}<footer><p><i class=maker>{row['maker']}</i> <b>{row['price']}</b></p></footer>"

        rows = [{name: it[name] for name in ("name", "link", "maker", "price")} for it in products(number)]
        top = (
            f"<aside><article><h2>{it['name']}</h2>{facts(it)}</article></aside>" for it in rows[:featured]
        )
        rest = (
            f"<article class=entry><header><h2>{it['name']}</h2></header>{facts(it)}</article>"
            for it in rows[featured:]
        )
        about = "<article><h2>About us</h2><p>We sell furniture</p></article>"
        return frame(f"{''.join(top)}<section>{''.join(rest)}</section>{about}"), rows

    wrapper = scrapy_nary.train([page(1), page(2)])
    html, rows = page(3, featured=1)
    assert wrapper.extract(html, warn=False) == rows[1:]
    assert [it.reason for it in wrapper.doubts(html)] == [
        "the page seems to have 1 record more than the 7 read"
    ]
    blank = "<a></a><footer><p><i class=maker></i><b></b></p></footer>"
    blank = f"<section><article class=entry><header><h2></h2></header>{blank}</article></section>"
    assert not wrapper.doubts(frame(f"<!-- list -->{blank}<article><h2>No results</h2><p></p></article>"))
    assert wrapper.doubts(page(3)[0]) == []


def test_a_value_that_every_page_lists_among_the_recent_ones_is_no_doubt():
    def page(number):
        rows = [{"name": it["name"], "price": it["price"]} for it in products(number)]
        items = "".join(f"<article><h2>{it['name']}</h2><b>{it['price']}</b></article>" for it in rows)
        recent = "".join(f"<li>{it['name']}</li>" for it in products(9)[:3])
        return frame(f"<section>{items}</section><aside><h3>Recent</h3><ul>{recent}</ul></aside>"), rows

    wrapper = scrapy_nary.train([(html, rows[:3]) for html, rows in map(page, (1, 2))])
    assert wrapper.doubts(page(9)[0]) == []
    html, rows = page(3)
    assert cells(wrapper, html.replace(rows[4]["name"], "Recent").replace("<h3>Recent</h3>", "")) == [
        (4, "name")
    ]
