"""One more right label, or one rejected row, leaves the right rows as they are."""

from dataclasses import replace
from random import Random

import pytest

from scrapy_nary.learning.examples import from_pairs
from scrapy_nary.learning.learner import learn
from tests.learning.harness import fill, maybe, products, with_gaps
from tests.learning.layouts import LAYOUTS, html

NAMES = ["table", "cross", "cards", "list", "rotated", "factorised"]


def extracted(page, labels, rejected=(), others=()):
    first, *rest = from_pairs([(page, labels), *((other, None) for other in others)])
    wrapper = learn([replace(first, rejected=tuple(rejected)), *rest], records="many", quick=True)
    return wrapper.extract(page), wrapper.report


def filled(row):
    return sum(map(bool, row.values()))


@pytest.mark.parametrize(("seed", "name"), list(enumerate(NAMES)))
def test_one_more_right_label_keeps_the_right_rows(seed, name):
    page, rows = LAYOUTS[name].page(seed, count=9)
    order = Random(seed).sample(rows, 4)
    order.insert(0, order.pop(order.index(max(order, key=filled))))
    right = []
    for count in range(1, 5):
        found, _ = extracted(page, order[:count])
        assert [row for row in right if row not in found] == []
        right = [row for row in rows if row in found]
    assert len(right) > 4


@pytest.mark.parametrize("name", NAMES)
def test_a_row_that_is_like_the_rest_is_reported_when_rejected_and_changes_none(name):
    page, rows = LAYOUTS[name].page(0, count=9)
    before, _ = extracted(page, rows[:3])
    for row in Random(0).sample(before[3:], 2):
        found, report = extracted(page, rows[:3], [row])
        assert [it for it in found if it != row] == [it for it in before if it != row]
        assert row not in found or ("could not be learnt" in str(report) and not report.exact)


def shop(rng):
    rows = products(rng)
    for row in rows:
        row["stars"] = f"{rng.randint(1, 4)}.{rng.randint(0, 9)}"
    with_gaps(rng, rows[1:], "stars")
    card = '<article class="card"><h2>{name}</h2><p class="cost">{price}</p>'
    stars = '<p class="stars">★ {} of 5</p>'
    return html("".join(fill(card, [it]) + maybe(stars, it["stars"]) + "</article>" for it in rows)), rows


def test_a_second_column_that_some_records_lack_keeps_them():
    page, rows = shop(Random(0))
    wanted = [{"name": row["name"], "stars": row["stars"]} for row in rows]
    assert extracted(page, wanted[:1])[0] == wanted


def test_a_number_cut_from_one_field_takes_none_from_the_others():
    page, rows = shop(Random(0))
    wanted = [{"stars": row["stars"]} for row in rows if row["stars"]]
    assert extracted(page, wanted[:1])[0] == wanted


def test_a_field_among_others_of_its_tag_is_told_by_its_label():
    rows = products(Random(0), "name", "code", "price")
    page = html(f"<dl>{fill('<dt><a>{name}</a><dd>Code: <b>{code}</b>, Price: <b>{price}</b>', rows)}</dl>")
    wanted = [{"name": row["name"], "code": row["code"]} for row in rows]
    assert extracted(page, wanted[:1])[0] == wanted


def test_one_label_serves_a_run_of_sections():
    rng = Random(0)
    groups = {name: products(rng) for name in ("north", "south", "west")}
    item = '<dt>{name}</dt><dd class="cost">{price}</dd>'
    page = html("".join(f'<div id="{name}"><dl>{fill(item, it)}</dl></div>' for name, it in groups.items()))
    rows = [row for group in groups.values() for row in group]
    assert extracted(page, rows[1:2])[0] == rows


def test_an_unlabelled_page_drops_no_record_that_is_wrapped_otherwise():
    def site(rng, wrapped):
        rows = products(rng)
        cells = [fill('<a class="n">{name}</a>', [row]) for row in rows]
        cells[2:4] = (f"<span>{it}</span>" if wrapped else it for it in cells[2:4])
        page = html(f"<ul>{''.join(f'<li class=c>{it}</li>' for it in cells)}</ul>")
        return page, [{"name": row["name"]} for row in rows]

    (page, rows), (other, its) = site(Random(0), False), site(Random(1), True)
    assert learn(from_pairs([(page, rows[:2]), (other, None)])).extract(other) == its


def test_a_clicked_paragraph_is_not_widened_to_the_text_around_it():
    rows = products(Random(0), "name", "code")
    items = (
        fill("<dt>{name}<dd><p>{code}</p>", [it]) + "<p>See also</p>" * (n % 2) for n, it in enumerate(rows)
    )
    (example,) = from_pairs([(html(f"<dl>{''.join(items)}</dl>"), rows[:1])])
    label = replace(example.rows[0], pins={"code": example.document.root.find(".//dd/p")})
    assert learn([replace(example, rows=(label,))], quick=True).extract(example.document) == rows


def test_rows_that_are_labelled_in_different_columns_make_one_table():
    rows = products(Random(0), "name", "code", "price")
    page = html(f"<div class='all'>{fill('<h3>{name}</h3><i>{code}</i><p>{price}</p>', rows)}</div>")
    (example,) = from_pairs([(page, rows[:2])])
    parts = zip(example.rows, (("name", "price"), ("name", "code")), strict=True)
    labels = tuple(replace(it, values={name: it.values[name] for name in names}) for it, names in parts)
    assert learn([replace(example, rows=labels)], quick=True).extract(page) == rows
