"""Tables whose rows are not all records, or whose headers stand elsewhere."""

import pytest

from tests.discovery.test_columns import column, rows_of
from tests.discovery.test_layouts import NAMES, TOWNS, page
from tests.discovery.test_rows import LAST, has_column, listing

TABLE = "<table><tr><th>Name</th><th>Town</th><th>Price</th></tr>{}</table>"


def row(n):
    return f"<tr><td>{NAMES[n]} lamp</td><td>{TOWNS[n % 7]}</td><td>£{n}.50</td></tr>"


@pytest.mark.parametrize("cells", ["<td colspan=3>{}</td>", "<td></td><td colspan=2>{}</td>"])
def test_a_wide_row_below_a_record_is_part_of_it(cells):
    def note(n):
        return f"{NAMES[-n]} is like it" if n % 4 == 1 else None

    rows = rows_of(listing(lambda n: row(n) + f"<tr>{cells.format(note(n))}</tr>" * bool(note(n)), TABLE))
    assert column(rows, "name") == [f"{NAMES[n]} lamp" for n in LAST]
    assert has_column(rows, map(note, LAST))


def test_wide_rows_that_open_the_table_are_headings():
    rows = rows_of(
        listing(lambda n: f"<tr><td colspan=3>{NAMES[-n]}</td></tr>" * (n % 6 in (0, 4)) + row(n), TABLE)
    )
    assert column(rows, "group") == [NAMES[-18]] * 4 + [NAMES[-22]] * 2


@pytest.mark.parametrize("inner", ["<h2>{}</h2>", "{}"])
def test_the_first_heading_may_stand_above_the_table(inner):
    def make(number):
        first, *others = range(6 * number, 6 * number + 6)
        rows = (
            f"<tr><th colspan=3>{inner.format(NAMES[n // 4])}</th></tr>" * (n % 4 == 0) + row(n)
            for n in others
        )
        return page(f"<h2>{NAMES[first // 4]}</h2>{TABLE.format(row(first) + ''.join(rows))}")

    assert has_column(rows_of(make), [NAMES[n // 4] for n in LAST])


def test_a_first_cell_that_is_written_once_is_also_filled_down():
    def record(n):
        return f"<tr><td>{NAMES[-n] * (n % 3 == 0)}</td><td>{TOWNS[n % 7]}</td><td>£{n}.50</td></tr>"

    rows = rows_of(listing(record, TABLE))
    assert column(rows, "name")[:2] == [NAMES[-18], None]
    assert has_column(rows, [NAMES[-18]] * 3 + [NAMES[-21]] * 3)


def test_a_cell_beside_two_unlike_rows_makes_them_one_record():
    def record(n):
        top = f"<tr><td rowspan=2>{NAMES[n]}</td><td>{TOWNS[n % 7]}</td><td>£{n}.50</td></tr>"
        return f"{top}<tr><td>{n + 7}%</td><td>{n + 1} May 2020</td></tr>"

    rows = rows_of(listing(record, "<table>{}</table>"))
    assert len(rows) == 6 and {"Spruce", "Ripon", "£18.50", "25%", "19 May 2020"} <= set(rows[0].values())


def test_like_rows_whose_values_alternate_in_kind_are_one_record():
    def record(n):
        top = f"<tr><td>{NAMES[n]}</td><td>£{n}.50</td></tr>"
        return f"{top}<tr><td>{TOWNS[n % 7]}</td><td>{n + 1} May 2020</td></tr>"

    rows = rows_of(listing(record, "<table>{}</table>"))
    assert len(rows) == 6 and list(rows[0].values()) == ["Spruce", "£18.50", "Ripon", "19 May 2020"]


def test_rows_that_alternate_in_one_column_of_three_stay_apart_in_doubt():
    with pytest.warns(UserWarning, match="two may be one record, such as “Alder lamp"):
        rows = rows_of(listing(lambda n: row(n).replace(f"£{n}.50", "sold") if n % 2 else row(n), TABLE))
    assert column(rows, "name") == [f"{NAMES[n]} lamp" for n in LAST]


@pytest.mark.parametrize("pair", ["<tbody><tr>{}<tr>{}</tbody>", "<tr class={2}>{0}<tr class={2}>{1}"])
def test_like_rows_that_are_marked_in_pairs_under_two_lines_of_headers_are_one_record(pair):
    def record(n):
        return pair.format(f"<td>{NAMES[n]}<td>£{n}.50", f"<td>{TOWNS[n % 7]}<td>£{n}.20", "ab"[n % 2])

    head = "<table><thead><tr><th>Name<th>Price<tr><th>Town<th>Postage</thead>{}</table>"
    rows = rows_of(listing(record, head))
    assert len(rows) == 6
    assert rows[0] == {"name": "Spruce", "price": "£18.50", "town": "Ripon", "postage": "£18.20"}


@pytest.mark.parametrize(
    ("yes", "no", "values"),
    [
        ("<i class='fa fa-check'></i>", "<i class='fa fa-times'></i>", ("fa fa-check", "fa fa-times")),
        ("<span class=box><img src=tick.gif></span>", "", ("tick.gif", None)),
        ("<svg class=i><use href=#yes /></svg>", "<svg class=i><use href=#no /></svg>", ("#yes", "#no")),
        ("<b class=dot data-state=on></b>", "<b class=dot data-state=off></b>", ("on", "off")),
        ("<img src=ok.gif alt=Yes>", "<img src=ok.gif alt=Yes>", ("Yes", "Yes")),
        ("<input type=checkbox checked=checked>", "<input type=checkbox>", ("checked", None)),
        ("<input type=checkbox checked=''>", "<input type=checkbox>", ("checkbox", None)),
    ],
)
def test_a_column_of_icons_has_what_tells_them_apart(yes, no, values):
    def record(n):
        return f"<tr><td>{NAMES[n]}<td>{no if n % 3 else yes}<td>£{n}.50"

    assert column(rows_of(listing(record, TABLE)), "town") == [values[bool(n % 3)] for n in LAST]


@pytest.mark.parametrize(
    ("line", "cell", "around"),
    [
        ("<tr>{}</tr>", "<td>{}</td>", "<div><table><thead>{}</thead></table></div><table>{{}}</table>"),
        ("<div>{}</div>", "<div>{}</div>", "<section>{}</section><article>{{}}</article>"),
    ],
)
def test_headers_apart_from_the_rows_name_the_columns(line, cell, around):
    def cells(*texts):
        return line.format("".join(map(cell.format, texts)))

    around = around.format(cells("Product", "Currency", "Deposit", "Cost"))
    rows = rows_of(listing(lambda n: cells(NAMES[n], "EUR", f"{n}.00", f"{n + 50}.00"), around))
    assert rows[0] == {"product": "Spruce", "currency": "EUR", "deposit": "18.00", "cost": "68.00"}


def test_a_column_with_a_header_has_its_whole_cells():
    def record(n):
        return f"<tr><td>{NAMES[n]}</td><td>near the {TOWNS[n % 7]} road</td><td>{n} pounds</td></tr>"

    first = rows_of(listing(record, TABLE))[0]
    assert (first["town"], first["price"]) == ("near the Ripon road", "18 pounds")


def test_a_rare_badge_is_no_part_of_a_cell():
    def record(n):
        name = f"<a href='/{n}'>{NAMES[n]}</a>" + "<span class=mark>new</span>" * (n in (3, 19))
        return f"<tr><td>{name}</td><td>{TOWNS[n % 7]}</td><td>£{n}.50</td></tr>"

    assert column(rows_of(listing(record, TABLE)), "name") == NAMES[18:]


def test_a_sum_with_no_label_is_no_row():
    def make(number):
        numbers = range(6 * number, 6 * number + 6)
        total = f"<tr><td></td><td></td><td>£{sum(numbers) + 3}.00</td></tr>"
        return page(TABLE.format("".join(map(row, numbers)) + total))

    assert column(rows_of(make), "price") == [f"£{n}.50" for n in LAST]


def test_tables_that_differ_only_in_their_first_header_are_groups():
    def make(number):
        starts = range(6 * number, 6 * number + 6, 3)
        tables = (
            TABLE.replace("Name", TOWNS[n % 2]).format(row(n) + row(n + 1) + row(n + 2)) for n in starts
        )
        return page("".join(tables))

    rows = rows_of(make)
    assert has_column(rows, [f"{NAMES[n]} lamp" for n in LAST])
    assert column(rows, "group") == ["Leeds"] * 3 + ["York"] * 3


@pytest.mark.parametrize("size", [1, 3])
def test_a_heading_may_be_padded_with_blank_cells(size):
    heading = "<tr class=day><td><b>{}</b></td><td></td><td></td></tr>"
    rows = rows_of(listing(lambda n: heading.format(NAMES[-n]) * (n % size == 0) + row(n), TABLE))
    assert column(rows, "name") == [f"{NAMES[n]} lamp" for n in LAST]
    assert has_column(rows, [NAMES[n % size - n] for n in LAST])
    assert len(rows[0]) == 4


def test_a_striped_row_with_only_its_first_value_is_a_record():
    def striped(n):
        cells = row(n)[4:] if n % 6 != 2 else f"<td>{NAMES[n]} lamp</td><td></td><td></td></tr>"
        return f"<tr class={('odd', 'even')[n % 2]}>{cells}"

    assert column(rows_of(listing(striped, TABLE)), "name") == [f"{NAMES[n]} lamp" for n in LAST]
