"""A slip in the labels is seen through or reported. It never becomes a rule."""

import pytest

import scrapy_nary
from scrapy_nary.errors import TrainingError
from tests.learning.harness import assert_extracts, assert_learns, fill, pages, products, three, unseen
from tests.learning.layouts import html


def cards(rng):
    rows = [{**row, "name": f"{row['name']} – l’été"} for row in products(rng)]
    return html(fill("<div class='item'><h3>{name}</h3><b>{price}</b></div>", rows)), rows


@pytest.mark.parametrize(
    "typed",
    [str.upper, lambda name: name.replace("’", "'").replace("–", "-")],
    ids=["capitals", "plain punctuation"],
)
def test_typing_habits_are_seen_through(typed):
    assert_learns(cards, label=lambda rows: [{**row, "name": typed(row["name"])} for row in three(rows)])


SLIPS = {
    "a sign left out": lambda row: [{**row, "price": row["price"][1:]}],
    "a value forgotten": lambda row: [{**row, "price": None}],
    "a value cut short": lambda row: [{**row, "name": row["name"].split(" –")[0]}],
    "two columns swapped": lambda row: [{"name": row["price"], "price": row["name"]}],
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_in_one_row_of_six_spoils_no_other_and_is_named(slip):
    first, second = ((page, three(rows)) for page, rows in pages(cards))
    first[1][1:2] = SLIPS[slip](first[1][1])
    try:
        wrapper = scrapy_nary.train([first, second])
    except scrapy_nary.NaryError as error:
        message = str(error)
    else:
        assert_extracts(wrapper, unseen(cards))
        message = str(wrapper.report)
    assert "row 2" in message or "row 3" in message


def change_log(start):
    topics, people = ["tests", "docs", "parser", "build"], ["Ann Lee", "Bo Kim", "Cy Wu"]
    rows = [
        {
            "date": f"Sat, {n % 28 + 1} Jan 2021 {n % 24}:{n + 10}:00",
            "author": people[n % 3],
            "files": str(n + 100),
            "branch": f"fix-{n}",
            "message": f"{topics[n % 4]}: change number {n}",
        }
        for n in range(start, start + 12)
    ]
    line = (
        "<tr><td class='age'>{date}<td class='who'>{author}<td class='what'><a href='/'>{message}</a>"
        "<td class='files'>{files}<td class='branch'>{branch}</tr>"
    )
    lines = "".join(map(line.format_map, rows))
    return f"<table><tr><th>age<th>author<th>description<th>files<th>branch</tr>{lines}</table>", rows


def with_words_swapped(row):
    return row | {"author": row["message"], "message": row["author"]}


def test_one_swapped_row_among_a_few_is_reported_and_loses_no_record():
    (page, rows), (other, its), (later, wanted) = map(change_log, (0, 12, 24))
    labels = [rows[0], with_words_swapped(rows[1]), rows[-1]]
    wrapper = scrapy_nary.train([(page, labels), (other, [its[0], its[1], its[-1]])])
    assert not wrapper.report.exact
    assert wrapper.extract(later, warn=False) == wanted


def test_two_headers_that_one_file_has_swapped_are_named():
    (page, rows), (other, its) = change_log(0), change_log(12)
    with pytest.raises(TrainingError, match="'author' and 'message' the other way round"):
        scrapy_nary.train([(page, list(map(with_words_swapped, rows[:3]))), (other, its[:3])])


@pytest.mark.parametrize("on_page", [1, 2])
def test_a_row_given_twice_counts_as_often_as_the_page_has_it(on_page):
    (_, rows), second = pages(cards)
    rows = [*rows, *rows[: on_page - 1]]
    page = html(fill("<div class='item'><h3>{name}</h3><b>{price}</b></div>", rows))
    wrapper = scrapy_nary.train([(page, [*rows[:3], rows[0]]), second])
    assert wrapper.report.exact and wrapper.extract(page) == rows
    assert ("row 4: repeats the labels of page 1, row 1" in str(wrapper.report)) == (on_page == 1)


@pytest.mark.parametrize("bare", "ab")
def test_the_file_that_lacks_its_header_is_named(tmp_path, bare):
    for name, row in {"a": ("Lamp", "$5"), "b": ("Desk", "$9")}.items():
        (tmp_path / f"{name}.html").write_text("<h1>name, price</h1><p>{}</p><b>{}</b>".format(*row))
        (tmp_path / f"{name}.csv").write_text("name,price\n" * (name != bare) + ",".join(row) + "\nA,1\n")
    with pytest.raises(scrapy_nary.NaryError, match=f"{bare}.csv: seems to have no header"):
        scrapy_nary.train(tmp_path)
