"""Records that end one page and open the next."""

import pytest

from tests.flow.driver import Crawl

FLOW = """<http url="SITE/log"><paginate next="next"><for-each jmespath="rows" as="it">
<item><text name="id">${it.id}</text></item></for-each></paginate></http>"""
DAYS = [f"2024-05-{day:02}" for day in (1, 2, 3, 4, 4, 5, 6, 7, 8, 9)]
ROWS = [{"id": f"r{n}", "day": day} for n, day in enumerate(DAYS)]


def log(starts, rows=ROWS):
    """Each address has five rows from its start, and each row has the heading of its page."""
    targets = list(starts)
    pages = {
        target: {"rows": [it | {"page": f"From {start}"} for it in rows[start : start + 5]], "next": after}
        for (target, start), after in zip(starts.items(), [*targets[1:], None], strict=True)
    }
    return Crawl(FLOW, pages)


@pytest.mark.parametrize(
    "starts",
    [
        {"/log": 0, "/log?from=r4": 4, "/log?from=r8": 8},
        {"/log": 0, "/log/2024-05-04": 3, "/log/2024-05-07": 7},
    ],
)
def test_records_that_the_address_names_are_read_once(starts):
    done = log(starts)
    assert done.values == [it["id"] for it in ROWS]
    assert {it.cause for it in done.problems} == {"overlap"} and not done.lost


def test_twins_at_the_edge_are_both_rows():
    rows = [*ROWS[:5], *ROWS[4:8]]
    assert log({"/log": 0, "/log?day=2024-05-04&id=71": 5}, rows).values == [it["id"] for it in rows]


def test_a_value_of_the_page_does_not_hide_that_the_list_has_moved():
    done = log({"/log": 0, "/log?page=2": 4})
    assert len(done.values) == 10 and [it.cause for it in done.problems] == ["shifted"]
