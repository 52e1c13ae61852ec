"""People label the first rows and the last, which says what a record is where the values alone do not."""

import json

from tests.learning.harness import assert_learns, fill, only, products, three
from tests.learning.layouts import html, records


def test_one_side_of_a_match_is_no_record():
    side = '<div class="side"><span class="team">{}</span><span class="fee">{}</span></div>'

    def site(rng):
        homes, guests = (only(records(rng, 7), "name", "price") for _ in range(2))
        pairs = (
            side.format(*one.values()) + side.format(*two.values())
            for one, two in zip(homes, guests, strict=True)
        )
        return html("".join(f'<div class="match">{it}</div>' for it in pairs)), homes

    assert_learns(site, label=three)


def test_a_like_list_after_the_last_label_is_left_out():
    item = '<li><span class="what">{name}</span> <span class="cost">{price}</span></li>'

    def site(rng):
        kit, *extras = products(rng)[:4]
        parts = products(rng)
        body = f"<h1>{kit['name']}</h1><h2>Parts</h2><ul>{fill(item, parts)}</ul>"
        body += f"<h2>Spares</h2><ul>{fill(item, extras)}</ul>"
        return html(body), [{"kit": kit["name"], **it} for it in parts]

    assert_learns(site, label=three)


def test_the_page_s_own_values_draw_no_seed_to_a_summary_that_has_them_all():
    def site(rng):
        kit, *parts = products(rng)
        summary = json.dumps(
            {"name": kit["name"], "text": " ".join([*kit.values(), *(it["name"] for it in parts)])}
        )
        filler = "<p><b>Note</b> on <i>care</i></p>" * 60
        body = (
            f'<script type="application/ld+json">{summary}</script><h1>{kit["name"]}</h1>{filler}'
            f'<p class="cost">{kit["price"]}</p>{filler}<ul>{fill("<li>{name}</li>", parts)}</ul>'
        )
        return html(body), [{"kit": kit["name"], "price": kit["price"], "part": it["name"]} for it in parts]

    assert_learns(site, label=three)
