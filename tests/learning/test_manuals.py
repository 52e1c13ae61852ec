"""Pages as documentation tools write them: nested definitions, prose, flat grids and many small tables."""

from tests.learning.harness import assert_learns, fill, products
from tests.learning.layouts import html

TERM = '<dl><dt class="term"><b>{name}</b> <i>{price}</i></dt><dd>'


def test_definitions_inside_others_are_found_though_only_outer_ones_are_labelled():
    def site(rng):
        rows = products(rng)
        inner = fill(TERM + "</dd></dl>", rows[2:-1])
        parts = [fill(TERM, rows[:1]), "</dd></dl>", fill(TERM, rows[1:2]), inner, "</dd></dl>"]
        return html(f"<section>{''.join(parts)}{fill(TERM, rows[-1:])}</dd></dl></section>"), rows

    assert_learns(site, label=lambda rows: rows[:2], labels="partial")
