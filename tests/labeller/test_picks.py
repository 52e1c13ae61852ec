"""The row that a click belongs to in each layout, and the name of a column that was given none."""

from urllib.request import urlopen

import pytest
from demo_site import layouts

import scrapy_nary
from tests.labeller.driver import Driver


def opened(folder, html):
    (folder / "a.html").write_text(html)
    return Driver(folder)


GROUPS = {
    "Fruit": ["Apple"],
    "Nuts": ["Pecan", "Hazel", "Almond"],
    "Roots": ["Beet", "Yam"],
    "Herbs": ["Dill", "Sage"],
}


@pytest.mark.parametrize("clicked", ["Apple", "Hazel", "Yam"])
def test_a_heading_row_goes_with_the_rows_below_it(tmp_path, clicked):
    rows = "".join(
        f'<tr><td colspan="2"><b>{group}</b>'
        + "".join(f"<tr><td><a>{it}</a><td>{ord(it[0])} g" for it in items)
        for group, items in GROUPS.items()
    )
    user = opened(tmp_path, f"<table><tr><th>Food<th>Portion{rows}</table>")
    user.pick("food", f"//a[. = '{clicked}']")
    user.pick("group", "//b[. = 'Nuts']")
    assert user.rows() == [[it, group] for group, items in GROUPS.items() for it in items]


def test_one_click_finds_the_records_of_every_section(tmp_path):
    def terms(items):
        return "<dl>" + "".join(f'<dt><code class="name">{it}</code><dd>About {it}' for it in items) + "</dl>"

    sections = (
        f'<div id="{name}"><h2>{name}</h2>{terms([*items, name * 2])}</div>' for name, items in GROUPS.items()
    )
    (tmp_path / "b.html").write_text(f"<div><h1>Grains</h1>{terms(['Oat', 'Rye'])}</div>")
    user = opened(tmp_path, f"<div><h1>Plants</h1>{''.join(sections)}</div>")
    user.pick("name", "//code[. = 'Pecan']")
    assert [it["count"] for it in user.view["pages"]] == [12, 2]


def test_a_column_is_named_as_discover_names_it(tmp_path):
    rows = "".join(f"<tr><td>{it}<td>{len(it)}.5 kg<td>{it.upper()[::-1]}" for it in GROUPS)
    user = opened(tmp_path, f"<table><tr><th>Model<th>Net weight<th>Model{rows}</table>")
    for column in 1, 2, 3:
        user.pick("", f"//td[{column}]")
    assert [it["name"] for it in user.view["columns"]] == ["model", "net_weight", "model_2"]


# For each column, the element that is clicked, and the part of its text if not all.
CLICKS = {
    # Not always in the same record.
    "compare": {
        "product": ["//thead//th[2]"],
        "price": ["//tbody/tr[1]/td[1]"],
        "material": ["//tbody/tr[2]/td[2]"],
        "weight": ["//tbody/tr[3]/td[3]"],
    },
    "delivery": {"zone": ["//tbody//th"], "size": ["//thead//th[2]"], "price": ["//tbody//td"]},
    "workshops": {
        "date": ["//h2", "29 March 2025"],
        "town": ["//h2/small"],
        "time": ["//time"],
        "workshop": ["//*[@class='agenda']//span"],
    },
    "reviews": {
        "product": ["//h3"],
        "stars": ["//*[@class='reviews']//b", "5"],
        "town": ["//*[@class='reviews']//i"],  # The first review has none, so this is the second one's.
        "verdict": ["//*[@class='reviews']//p"],
    },
}


@pytest.mark.parametrize("section", CLICKS)
def test_one_click_a_column_labels_a_rotated_cross_factorised_or_flat_layout(site, tmp_path, section):
    pages = {}
    for number in range(1, layouts.PAGES + 1):
        with urlopen(f"{site}/{section}?page={number}") as reply:
            pages[number] = reply.read()
    (tmp_path / "a.html").write_bytes(pages[1])
    user, wanted = Driver(tmp_path), layouts.SECTIONS[section].rows
    for name, (xpath, *part) in CLICKS[section].items():
        user.pick(name, xpath, text="".join(part) or None)
    assert [dict(zip(CLICKS[section], it, strict=True)) for it in user.rows()] == wanted(1)
    assert not user.act("save")["saved"]["notes"]
    # The saved wrapper, and one trained anew from the saved labels, are right on pages never shown.
    for wrapper in scrapy_nary.Wrapper.load(tmp_path / "out/wrapper.json"), scrapy_nary.train(tmp_path):
        assert [wrapper.extract(it) for it in pages.values()] == list(map(wanted, pages))


def test_a_link_goes_with_the_row_whose_text_was_clicked_for_it(tmp_path):
    user = opened(tmp_path, "<ul>" + "".join(f'<li><a href="/{it}">{it}</a>' for it in GROUPS) + "</ul>")
    user.pick("name", "//a")
    user.pick("link", "//a[. = 'Roots']", kind="link")
    assert user.rows() == [[it, f"/{it}"] for it in GROUPS]
