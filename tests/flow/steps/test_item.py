import pytest

import scrapy_nary
from scrapy_nary import Wrapper
from tests.flow.driver import SITE, Answer, Crawl, crawl, on_page


def table(*rows):
    cells = (f"<td>{name}</td><td>{f'<a href={link}>see</a>' if link else ''}</td>" for name, link in rows)
    return f"<h1>List</h1><table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


@pytest.fixture(scope="module")
def wrapper(tmp_path_factory):
    pages = [
        [("Ash", "/p/1"), ("Elm", None), ("Oak", "/p/2")],
        [("Fir", None), ("Yew", "/p/7"), ("Box", "/p/8"), ("Bay", "/p/9")],
    ]
    examples = [(table(*rows), [{"tree name": name, "link": link} for name, link in rows]) for rows in pages]
    path = tmp_path_factory.mktemp("wrappers") / "list.json"
    scrapy_nary.train(examples).save(path)
    return path


def test_every_list_row_comes_out_whatever_happens_to_its_detail_page(wrapper):
    links = ["/p/1", "/p/1", None, "/p/404", "http://other.test/", "/p/pdf", "/p/deep"]
    pages = {
        "/": table(*((f"T{n}", link) for n, link in enumerate(links))),
        "/p/1": "<b>5</b>",
        "/p/pdf": Answer(b"%PDF", "application/pdf"),
        "/p/deep": "<div>" * 3000,
    }
    steps = f"""<xpath name="title">//h1</xpath><for-each wrapper="{wrapper}" as="row">
      <http url="${{row.link}}"><item from="row"><css name="weight" default="0">b</css>
        <text name="about">${{title}}: ${{row.tree name}}</text><text name="status">${{page.status}}</text>
      </item></http></for-each>"""
    done = Crawl(on_page(steps), pages)
    assert list(done.rows[0]) == ["tree name", "link", "weight", "about", "status"]
    assert sorted((row["about"], row["weight"], row["status"]) for row in done.rows) == [
        ("List: T0", "5", 200),
        ("List: T1", "5", 200),
        ("List: T2", None, None),
        ("List: T3", None, 404),
        ("List: T4", None, None),
        ("List: T5", None, 200),
        ("List: T6", None, 200),
    ]
    causes = " ".join(lost.cause for lost in done.lost)
    assert len(done.lost) == 4 and done.counts["null_urls"] == 1
    assert all(word in causes for word in ("404", "allowed-domains", "only <file>", "deeper than the limit"))


def test_extract_from_joins_and_keeps_a_row_with_nothing_to_join(wrapper):
    pages = {
        "/": table(("A", "/full"), ("B", "/empty"), ("C", "/gone")),
        "/full": table(("Ash", "/p/1"), ("Elm", None)),
        "/empty": table(),
    }
    steps = f"""<for-each wrapper="{wrapper}" as="outer">
      <http url="${{outer.link}}"><extract wrapper="{wrapper}" from="outer">
        <text name="parent">${{outer.tree name}}</text>
        <xpath name="loud">upper-case(var('row.tree name'))</xpath>
      </extract></http></for-each>"""
    rows = Crawl(on_page(steps), pages).rows
    assert [tuple(row.values()) for row in rows] == [
        ("Ash", f"{SITE}/p/1", "A", "ASH"),
        ("Elm", None, "A", "ELM"),
        ("B", f"{SITE}/empty", "B", "B"),
        ("C", f"{SITE}/gone", "C", "C"),
    ]


def test_a_wrapper_is_asked_once_for_a_page(wrapper, monkeypatch):
    asked, extract = [], Wrapper.extract

    def rows(learnt, document, **options):
        asked.append(document.url)
        return extract(learnt, document, **options)

    monkeypatch.setattr(Wrapper, "extract", rows)
    steps = f"""<paginate param="p"><extract wrapper="{wrapper}"/>
      <for-each wrapper="{wrapper}" as="r"><log>${{r.Tree Name}}</log></for-each></paginate>"""
    done = crawl(on_page(steps), {"/": table(("Ash", "/p/1"), ("Elm", None))})
    assert (done.values, done.logs[:2], asked) == (
        ["Ash", "Elm"],
        ["Ash", "Elm"],
        [sent.url for sent in done.sent],
    )


ITEM = '<item><text name="n">${n}</text><css name="b">b</css></item>'
MARKED = '<item><text name="n">${n}</text><text name="mark">sold</text></item>'


@pytest.mark.parametrize(
    ("below", "expected"),
    [
        (f'<for-each css="li">{ITEM}</for-each>', [{"n": "1", "b": None}]),
        ('<css name="b">b</css><item><xpath name="big">$b > 1</xpath></item>', [{"big": None}]),
        (f'<http url="/more">{ITEM}</http>', [{"n": "1", "b": None}]),
        (f'<paginate next="//a">{ITEM}{MARKED}</paginate>', [{"n": "1", "b": None, "mark": "sold"}]),
        (f'<if condition="true()">{MARKED}</if>{ITEM}', [{"n": "1", "mark": None, "b": None}]),
        (
            f'<choose><if condition="//s">{MARKED}</if><else>{ITEM}</else></choose>',
            [{"n": "1", "mark": None, "b": None}],
        ),
        ('<http url="/more"><item><css name="b">b</css></item></http>', []),
        ('<log>never</log><file url="/f"/>', []),
    ],
)
def test_a_failed_fetch_gives_one_row_and_does_nothing_else(below, expected):
    done = Crawl(f'<for-each values="1" as="n"><http url="SITE/${{n}}">{below}</http></for-each>')
    assert (done.rows, done.targets, done.logs, len(done.lost)) == (expected, ["/1"], [], 1)


def test_outside_a_loop_it_gives_no_row():
    done = Crawl(on_page('<item><text name="a">1</text></item>'))
    assert done.rows == [] and done.lost[0].task.request.url == f"{SITE}/"


def test_ignored_statuses_are_expected_losses():
    steps = (
        f'<for-each values="1,2" as="n"><http url="SITE/${{n}}" ignore-status="404">{ITEM}</http></for-each>'
    )
    done = Crawl(steps, {"/2": Answer(status=500)})
    assert done.values == ["1", "2"] and [lost.expected for lost in done.lost] == [True, False]


def test_joins_to_any_depth_and_the_union_of_columns():
    steps = """<for-each css="a" as="a"><css name="one">a</css><http url="${a}">
        <for-each css="a" as="a"><css name="two" type="number">a</css><http url="${a}">
          <item><text name="one">${one}</text><text name="two">${two}</text><css name="three">b</css></item>
        </http></for-each></http></for-each><item><text name="other">!</text></item>"""
    pages = {"/": "<a href=/x>x</a>", "/x": "<a href=/y>1</a><a href=/y>2</a>", "/y": "<b>z</b>"}
    assert [list(row.values()) for row in crawl(on_page(steps), pages).rows] == [
        [None, None, None, "!"],
        ["x", 1, "z", None],
        ["x", 2, "z", None],
    ]


def test_the_first_true_branch_runs_in_any_letter_case():
    steps = """<For-Each VALUES="1,2,3" As="n"><IF_ELSE_SENTENCE>
      <IF CONDITION="$n > 1" ID="big"><Choose><If condition="$n = 2"><log>two</log></If></Choose></IF>
      <IF condition="$n > 2"><log>never</log></IF><ELSE id="small"><LOG>one</LOG></ELSE>
    </IF_ELSE_SENTENCE></For-Each>"""
    done = crawl(steps)
    assert (done.logs, done.counts) == (["one", "two"], {"branch/big": 2, "branch/small": 1})


def test_a_condition_in_the_wrong_language_is_reported():
    done = Crawl(on_page('<if condition="total > 0"><log>x</log></if>'), {"/": {"total": 1}})
    assert "must be JMESPath" in done.lost[0].cause


def test_a_link_that_leads_nowhere_is_null():
    steps = """<for-each css="a" as="link"><css name="name">a</css><http url="${link}">
      <item><text name="name">${name}</text><css name="title">h1</css></item></http></for-each>"""
    done = crawl(on_page(steps), {"/": '<h1>The list</h1><a href="#">A</a>'})
    assert (done.rows, done.counts["null_urls"]) == ([{"name": "A", "title": None}], 1)
