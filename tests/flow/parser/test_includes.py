"""`<include>`."""

from pathlib import Path

import pytest

from scrapy_nary.errors import FlowError
from scrapy_nary.flow.parser.loader import check_flow, find_flows, load_flow
from tests.flow.driver import SITE, Crawl, on_page, write

USE = '<include href="parts/a.xml"/>'


def part(steps, name="a", head=""):
    Path("parts").mkdir(exist_ok=True)
    Path(f"parts/{name}.xml").write_text(f"<flow {head}>\n\n{steps}</flow>")


def test_steps_and_columns_come_from_files_that_name_their_own_neighbours():
    site = f'<param name="site" default="{SITE}"/>'
    columns = '<item><text name="id">${row.id}</text><INCLUDE HREF="b.xml"/></item>'
    part(f'{site}<for-each rows="list.csv" as="row"><http url="${{site}}/">{columns}</http></for-each>')
    part('<css name="name">h1</css>\n<css name="n" type="number">h1</css>', "b")
    Path("parts/list.csv").write_text("id\n7\n")
    done = Crawl(site + USE, {"/": "<h1>Lamp</h1>"})
    assert done.rows == [{"id": "7", "name": "Lamp", "n": None}]
    assert [problem.place for problem in done.problems] == ["parts/b.xml:4"]


def test_a_change_to_an_included_file_is_a_change_to_the_flow():
    prints = []
    for text in ("one", "one<!-- a comment -->", "two"):
        part(f"<log>{text}</log>")
        prints.append(load_flow(write(USE), {}).fingerprint)
    assert prints[0] == prints[1] != prints[2]


def test_an_included_file_is_no_spider_unless_it_has_a_name():
    write(f'{USE}<include href="parts/b.xml"/>')
    part("<log>a</log>")
    part("<log>b</log>", "b", 'name="both"')
    assert set(find_flows(".")) == {"flow", "both"}


@pytest.mark.parametrize(
    ("steps", "included", "message"),
    [
        (USE, "<htp/>", "parts/a.xml:3: unknown element <htp>"),
        (USE, "<log>${x}</log>", "parts/a.xml:3: unknown variable 'x'"),
        (USE, "<log>", "parts/a.xml:3: not well-formed"),
        (USE, '<include href="../flow.xml"/>', "parts/a.xml:3: .*flow.xml includes a.xml includes flow.xml"),
        (USE, '<include href="a.xml"/>', "parts/a.xml:3: .*without end"),
        (on_page(USE), '<param name="a"/>', "parts/a.xml:3: <param> cannot be inside <http>"),
        (
            f'<param name="a"/>{USE}',
            '<param name="a" secret="true"/>',
            "parts/a.xml:3: .*already, at flow.xml:2",
        ),
        (f"{USE} stray", "<log>a</log>", "flow.xml:1: .*holds no text"),
        ('<include href="a.xml"/>', "", "flow.xml:2: .*there is no file 'a.xml'"),
        ('<include src="parts/a.xml"/>', "", "flow.xml:2: write <include href="),
        ('<include href="${name}.xml"/>', "", "flow.xml:2: .*write the path of a file"),
        (USE * 60, "<log>a</log>" * 99, "flow.xml:2: .*past the limit of 5000 elements"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes_name_their_file(steps, included, message):
    part(included)
    with pytest.raises(FlowError, match=f"^{message}"):
        check_flow(write(steps))


def test_a_proxy_is_not_left_behind_in_silence():
    part("<log>a</log>", head='proxy="http://proxy.test"')
    with pytest.raises(FlowError, match=r"^parts/a\.xml:1: proxy= is not included"):
        check_flow(write(USE))
