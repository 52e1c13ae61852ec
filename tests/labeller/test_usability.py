"""Correcting, typing, the keyboard and a small window, in a real browser."""

import pytest

expect = pytest.importorskip("playwright.sync_api", reason='install it: pip install ".[browser]"').expect

# The texts that are in view with less contrast than WCAG AA asks for. Disabled controls are exempt.
FAINT_TEXTS = """() => {
  const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const colour of ["#fff", ...layers]) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((it) => it / 255)
      .map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (it) => (it ? [...behind(it.parentElement), getComputedStyle(it).backgroundColor] : []);
  return [...document.body.querySelectorAll("*")]
    .filter((it) => it.checkVisibility() && !it.closest(":disabled"))
    .filter((it) => [...it.childNodes].some((node) => node.data?.trim() && node.nodeType === Node.TEXT_NODE))
    .filter((it) => {
      const [ink, paper] = [luminance([getComputedStyle(it).color]), luminance(behind(it))];
      return Math.max(ink / paper, paper / ink) < 4.5;
    })
    .map((it) => it.outerHTML);
}"""


@pytest.fixture
def lamps(user, site, start):
    user.open(start(f"{site}/search?q=lamp"))
    user.column("name", ".card h2 a")
    user.column("price", ".price")
    return user


def test_rejecting_missing_and_removing_leave_the_other_cells_alone(lamps):
    lamps.column("maker", ".maker")
    lamps.column("was", ".card s")
    lamps.tab.keyboard.type("rating")
    lamps.drag_over(".rating", "4.3")
    table = lamps.rows()
    assert len(table) == 12

    def gives(expected):
        assert lamps.rows() == expected
        lamps.undo()
        assert lamps.rows() == table

    for number, row in list(enumerate(table))[::5]:
        lamps.press("Reject this row", row=number)
        gives(table[:number] + table[number + 1 :])
        lamps.click(lamps.cell(number, 1))
        lamps.press("Missing")
        gives([*table[:number], {**row, "price": None}, *table[number + 1 :]])
    for name in table[0]:
        lamps.press(f"Drop {name}")
        gives([{key: it for key, it in row.items() if key != name} for row in table])


def test_what_is_typed_but_not_entered_counts(lamps, tmp_path):
    name, value = lamps.tab.get_by_label("Column name"), lamps.tab.get_by_label("Value")
    lamps.press("price")
    name.fill("cost")
    lamps.press("name")  # This click is not lost to the renaming.
    expect(name).to_have_value("name")
    name.fill("title")
    lamps.press("Remove")
    assert list(lamps.rows()[0]) == ["cost"]
    lamps.undo()
    assert list(lamps.rows()[0]) == ["name", "cost"]

    lamps.click(lamps.cell(0, 1))
    value.fill("221.00")
    lamps.click(lamps.cell(1, 1))
    expect(lamps.cell(1, 1)).to_contain_class("chosen")
    value.fill("92.00")
    lamps.tab.keyboard.press("Control+s")
    lamps.press("Done")
    lamps.press("cost")
    name.fill("pounds")
    lamps.tab.keyboard.press("Control+s")
    lamps.press("Done")
    lines = (tmp_path / "work/search-q-lamp.csv").read_text().splitlines()
    assert lines[:3] == ["name,pounds", "Alder desk lamp,221.00", "Alder floor lamp,92.00"]


def test_a_second_tab_keeps_up_and_undoes_only_its_own_edits(lamps):
    other = type(lamps)(lamps.tab.context.new_page())
    other.open(lamps.tab.url)
    lamps.column("maker", ".maker")
    expect(other.tab.locator("th.name")).to_have_count(3)
    expect(other.tab.locator("#undo")).to_be_disabled()
    other.press("Reject this row", row=4)
    expect(lamps.tab.locator("tbody tr")).to_have_count(11)
    other.undo()
    expect(lamps.tab.locator("tbody tr")).to_have_count(12)
    expect(other.tab.locator("#undo")).to_be_disabled()
    other.press("Reject this row", row=4)
    expect(lamps.tab.locator("#undo")).to_be_disabled()
    other.tab.close()
    lamps.press("Undo")
    assert len(lamps.rows()) == 12


def test_the_keyboard_is_enough_and_the_focus_stays(user, site, start):
    user.open(start(f"{site}/search?q=lamp", f"{site}/search?q=lamp&page=2"))
    keys = user.tab.keyboard
    keys.type("name\nalder desk\n")
    user.wait()
    for key in "ArrowDown", "ArrowDown", "Enter":
        keys.press(key)
    user.wait()
    assert user.rows()[1] == {"name": "Alder floor lamp", "price": "£92.00"}
    keys.type("next\n")
    expect(user.tab.locator("#paging")).to_contain_text("Next")
    expect(user.tab.locator("#window")).to_be_focused()

    reject = user.tab.locator("tbody tr").nth(3).get_by_label("Reject this row")
    reject.press("Enter")
    expect(user.tab.locator("tbody tr")).to_have_count(11)
    expect(reject).to_be_focused()
    user.cell(1, 0).press("ArrowRight")
    keys.press("Enter")
    keys.press("Escape")
    expect(user.cell(1, 1)).to_be_focused()
    keys.press("End")
    expect(user.tab.locator("tbody tr").nth(1).get_by_label("Reject this row")).to_be_focused()
    expect(user.tab.locator('#table [tabindex="0"]')).to_have_count(1)


def test_a_slip_is_a_click_and_all_is_in_view_and_legible(user, site, start):
    user.open(
        start(*(f"{site}/search?q={it}" for it in "lamp chair table desk alder birch cove floor".split()))
    )
    assert user.tab.evaluate(FAINT_TEXTS) == []
    box = user.page.locator(".card h2 a").first.bounding_box()
    for x in range(20, 24):  # One of these crosses the middle of a letter, and so selects it.
        user.tab.mouse.move(box["x"] + x * 2, box["y"] + 9)
        user.tab.mouse.down()
        user.tab.mouse.move(box["x"] + x * 2 + 4, box["y"] + 9)
        user.tab.mouse.up()
        user.wait()
        assert user.rows()[0] == {"title": "Alder desk lamp"}
        user.undo()
    user.column("name", ".card h2 a")
    user.column("was", ".card s")
    user.press("Reject this row", row=2)
    user.press("Least sure row")
    assert user.tab.evaluate(FAINT_TEXTS) == []
    user.tab.locator("#pages button").last.dispatch_event("click")
    expect(user.tab.locator("#pages button").last).to_have_attribute("aria-current", "true")
    expect(user.tab.locator("#pages button").last).to_be_in_viewport(ratio=0.99)
    user.press("Save")
    user.tab.locator("#saved-notes").evaluate("it => it.textContent = 'A long note\\n'.repeat(80)")
    expect(user.tab.get_by_role("button", name="Done")).to_be_in_viewport(ratio=1)
    assert user.tab.evaluate(FAINT_TEXTS) == []
