"""A person at the labeller, in a real browser."""

from playwright.sync_api import expect

_RANGE_OF = """(element, [text]) => {
  element.scrollIntoView({ block: "nearest" });
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && !walker.currentNode.data.includes(text));
  const range = document.createRange(), start = walker.currentNode.data.indexOf(text);
  range.setStart(walker.currentNode, start);
  range.setEnd(walker.currentNode, start + text.length);
  return range.getBoundingClientRect().toJSON();
}"""


class User:
    def __init__(self, tab):
        self.tab = tab
        self.page = tab.frame_locator("#page")
        self.clicks = 0
        self.errors = []
        tab.on("pageerror", lambda error: self.errors.append(error))

    def open(self, address):
        self.tab.goto(address)
        self.wait()

    def wait(self):
        expect(self.tab.locator("body")).to_have_attribute("aria-busy", "false", timeout=20_000)

    def click(self, target):
        target.click()
        self.clicks += 1
        self.wait()

    def press(self, name, row=None):
        scope = self.tab if row is None else self.tab.locator("tbody tr").nth(row)
        self.click(scope.get_by_role("button", name=name, exact=True))

    def undo(self):
        self.tab.keyboard.press("Control+z")
        self.wait()

    def column(self, name, selector, nth=0):
        """The name box has the focus, so a column is a name and one click."""
        self.tab.keyboard.type(name)
        self.click(self.page.locator(selector).nth(nth))

    def _place_of(self, selector, text):
        target = self.page.locator(selector).first
        box, frame = target.evaluate(_RANGE_OF, [text]), self.tab.locator("#page").bounding_box()
        return (
            frame["x"] + box["left"],
            frame["x"] + box["right"],
            frame["y"] + box["top"] + box["height"] / 2,
        )

    def click_text(self, selector, text):
        left, right, y = self._place_of(selector, text)
        self.tab.mouse.click((left + right) / 2, y)
        self.clicks += 1
        self.wait()

    def drag_over(self, selector, text):
        left, right, y = self._place_of(selector, text)
        self.tab.mouse.move(left + 1, y)
        self.tab.mouse.down()
        self.tab.mouse.move(right - 1, y, steps=3)
        self.tab.mouse.up()
        self.clicks += 1
        self.wait()

    def cell(self, row, column):
        return self.tab.locator("tbody tr").nth(row).locator("td.value").nth(column)

    def rows(self):
        """The table, with None for a dash."""
        names = self.tab.locator("thead th.name").all_text_contents()
        cells = [None if it == "—" else it for it in self.tab.locator("tbody td.value").all_text_contents()]
        return [
            dict(zip(names, cells[n : n + len(names)], strict=True))
            for n in range(0, len(cells), len(names) or 1)
        ]

    def save(self):
        """Save, and give the command that crawls."""
        self.press("Save")
        expect(self.tab.locator("#saved-dialog")).to_be_visible()
        expect(self.tab.locator("#saved-notes")).to_be_empty()
        return self.tab.locator("#command").text_content()
