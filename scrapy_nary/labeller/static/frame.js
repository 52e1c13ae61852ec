// The frame that shows the saved page. Nothing runs inside it: this script reaches in from outside.

import { $, colour } from "./dom.js";
import { Cursor } from "./cursor.js";
import { meantBy, selectionIn, wrap } from "./text.js";

const NEXT_COLOUR = "#1b2233";
const SLIP_PIXELS = 4;

function placeOf({ holder, text, after }) {
  const number = (it) => (it ? Number(it.dataset.nary) : null);
  return { node: number(holder), text, after: number(after) };
}

export class Frame {
  #frame = $("page");
  #address = null;
  #holders = new Map(); // element number -> its elements in the frame
  #rowMarks = [];
  #outlined = [];
  #current = [];
  #cursor = null;
  #press = null;

  /** `onPick` gets { node, text, after } and the cell that is there already; `caption()` is what a click would now do. */
  constructor({ onPick, onKey, caption }) {
    Object.assign(this, { onPick, onKey, caption });
    $("window").onkeydown = (event) => this.#useKeyboard(event);
    $("window").onfocus = () => $("window").matches(":focus-visible") && this.#showCursor();
    $("window").onblur = () => this.#hover(null);
  }

  get #page() {
    return this.#frame.contentDocument;
  }

  /** Resolves when the page's elements are there, without waiting for its pictures. */
  async show(address) {
    if (address === this.#address) return;
    this.#address = address;
    const old = this.#page;
    this.#frame.contentWindow.location.replace(new URL(address, location.href));
    while (this.#page === old || this.#page?.readyState === "loading") await new Promise((go) => setTimeout(go, 15));
    this.#holders = new Map();
    for (const holder of this.#page.querySelectorAll("[data-nary]")) {
      const number = Number(holder.dataset.nary);
      this.#holders.set(number, [...(this.#holders.get(number) ?? []), holder]);
    }
    this.#cursor = new Cursor(this.#page);
    this.#listen(this.#page);
  }

  #listen(page) {
    for (const type of ["click", "auxclick", "submit", "dragstart"]) {
      page.addEventListener(type, (event) => event.preventDefault(), true);
    }
    page.addEventListener("mousedown", (event) => (this.#press = event), true);
    page.addEventListener("mouseup", (event) => event.button === 0 && this.#pick(event), true);
    page.addEventListener("mousemove", (event) => this.#hover(event.buttons ? null : meantBy(event)), true);
    page.addEventListener("scroll", () => this.#rest(), true);
    page.addEventListener("keydown", this.onKey, true);
    page.documentElement.addEventListener("mouseleave", () => this.#hover(null));
  }

  #pick(release) {
    const press = this.#press ?? release;
    const isSlip = ["clientX", "clientY"].every((axis) => Math.abs(release[axis] - press[axis]) <= SLIP_PIXELS);
    const event = isSlip ? press : release;
    const selected = isSlip ? null : selectionIn(this.#page);
    const meant = selected ?? meantBy(event);
    this.#page.getSelection().removeAllRanges();
    const isOnScrollbar = event.target.clientWidth && event.offsetX > event.target.clientWidth;
    if (!meant || event.detail > 1 || (isOnScrollbar && !selected)) return; // A double click counts once.
    this.onPick(placeOf(meant), selected ? null : this.#cellAt(event.target));
  }

  #useKeyboard(event) {
    if (!this.#cursor || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Enter") {
      const point = this.#cursor.point();
      const meant = point && meantBy(point);
      if (meant) this.onPick(placeOf(meant), this.#cellAt(point.target));
    } else if (this.#cursor.move(event.key)) this.#showCursor();
    else return;
    event.preventDefault();
  }

  #showCursor() {
    const point = this.#cursor?.point();
    const meant = point && meantBy(point);
    this.#hover(meant, true);
    $("at-cursor").textContent = meant ? (meant.text ?? meant.holder.alt ?? meant.holder.textContent).slice(0, 200) : "";
  }

  /** With no pointer at work, the box is on the keyboard's cursor, or nowhere. */
  #rest() {
    const point = $("window").matches(":focus-visible") && this.#cursor.point({ scroll: false });
    this.#hover(point ? meantBy(point) : null, true);
  }

  /** The row and column of a highlighted value. */
  #cellAt(target) {
    const mark = target.closest("nary-mark, img");
    for (const [row, cells] of this.#rowMarks.entries()) {
      const column = cells.findIndex((marks) => marks.includes(mark));
      if (column >= 0) return { row, column };
    }
    return null;
  }

  /** While the learner works, the box stays on what was clicked. */
  #hover(meant, isCursor = false) {
    if (meant && !isCursor && document.body.ariaBusy === "true") return;
    const hover = $("hover");
    hover.hidden = !meant;
    if (!meant) return;
    const { left, top, width, height } = meant.box;
    const box = { left: left - 4, top: top - 3, width: width + 8, height: height + 6 };
    for (const [name, pixels] of Object.entries(box)) hover.style[name] = `${pixels}px`;
    hover.classList.toggle("low", top < 30);
    hover.firstChild.textContent = this.caption();
  }

  highlight({ rows, columns, nextNode }) {
    this.#clear();
    const drawn = new Map(); // Rows that share a value share its marks.
    this.#rowMarks = rows.map((row) =>
      row.cells.map((cell, index) => {
        const key = JSON.stringify([index, cell.nodes, cell.value]);
        if (!drawn.has(key)) drawn.set(key, this.#draw(cell, columns[index].kind, colour(index)));
        if (cell.isGiven) drawn.get(key).forEach((mark) => mark.classList.add("nary-given"));
        return drawn.get(key);
      }),
    );
    this.#outline(this.#holders.get(nextNode) ?? [], NEXT_COLOUR).forEach((it) => it.classList.add("nary-given"));
    this.#rest();
  }

  #draw({ value, nodes }, kind, tint) {
    const holders = nodes.map((node) => this.#holders.get(node)?.[0]).filter(Boolean);
    if (value === null || !holders.length) return [];
    if (kind === "link" || kind === "image") return this.#outline(holders, tint);
    const marks = [value].flat().flatMap((text, index) => wrap(holders[index] ?? holders.at(-1), text));
    marks.forEach((mark) => mark.style.setProperty("--nary-colour", tint));
    return marks.length ? marks : this.#outline(holders, tint);
  }

  #outline(holders, tint) {
    for (const holder of holders) {
      holder.dataset.naryOutline = "";
      holder.style.setProperty("--nary-outline", tint);
    }
    this.#outlined.push(...holders);
    return holders;
  }

  #clear() {
    this.emphasise(null);
    for (const holder of this.#outlined.splice(0)) {
      delete holder.dataset.naryOutline;
      holder.classList.remove("nary-given");
    }
    for (const mark of this.#page.querySelectorAll("nary-mark")) mark.replaceWith(...mark.childNodes);
    this.#page.normalize();
  }

  /** Make one row's values stand out. With `column`, scroll to that value or else to another of the row. */
  emphasise(row, column = null) {
    const cells = this.#rowMarks[row] ?? [];
    this.#current.forEach((mark) => mark.classList.remove("nary-current"));
    this.#current = cells.flat();
    this.#current.forEach((mark) => mark.classList.add("nary-current"));
    const target = column === null ? null : (cells[column]?.[0] ?? this.#current.at(-1));
    const box = target?.getBoundingClientRect();
    if (box && (box.top < 0 || box.bottom > this.#frame.clientHeight || box.right > this.#frame.clientWidth)) {
      target.scrollIntoView({ block: "center", inline: "nearest" });
    }
  }
}
