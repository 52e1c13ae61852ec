"""A second cascade doubles the work of extraction, so it is kept only where a record can lack its seed."""

from tests.learning.harness import assert_extracts, fill, learn, pages, products, unseen
from tests.learning.layouts import html


def rotated(rng, fields=("price", "code", "date")):
    rows = products(rng, "name", "price", "code", "date")
    lines = [f"<tr><th></th>{fill('<th>{name}</th>', rows)}</tr>"]
    for field in fields:
        cells = fill(f"<td class='v'>{{{field}}}</td>", rows)
        lines.append(f"<tr><td class='v'>{field.title()} on 1 July</td>{cells}</tr>")
    gaps = dict.fromkeys({"price", "code", "date"} - set(fields))
    return html(f"<table>{''.join(lines)}</table>"), [row | gaps for row in rows]


def test_a_rotated_table_is_seeded_on_its_head_and_may_lack_any_other_row():
    wrapper = learn(pages(rotated))
    assert len(wrapper.cascades) == 1
    for fields in ("code", "date"), ("price", "date"), ("price", "code"):
        assert_extracts(wrapper, unseen(lambda rng, fields=fields: rotated(rng, fields), 2))


def test_a_box_of_several_values_needs_no_second_seed():
    def site(rng):
        rows = products(rng, "name", "code", "price")
        entry = '<dt class="item"><b>{name}</b> <i>{code}</i></dt><dd class="cost">{price}</dd>'
        return html(f"<dl>{fill(entry, rows)}</dl>"), rows

    wrapper = learn(pages(site))
    assert len(wrapper.cascades) == 1
    assert_extracts(wrapper, unseen(site))
