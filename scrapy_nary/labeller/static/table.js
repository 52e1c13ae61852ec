// The live table of rows.

import { $, colour, counted, element, iconButton, scrollTo, withKey } from "./dom.js";

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], Home: [0, -Infinity], End: [0, Infinity], PageUp: [-10, 0], PageDown: [10, 0] };

let tabStop = "";

export const shown = (value) => [value ?? []].flat().join(" | ");
export const cellAt = (row, column) => withKey(`cell ${row} ${column}`);

/** `on` has choose(row, column), point(row), confirm(row), reject(row), restore(index) and page(name). */
export function drawTable(view, on) {
  const hasRows = view.rows.length + view.rejected.length > 0;
  $("steps").hidden = hasRows || view.columns.length > 0;
  $("table").hidden = !view.columns.length;
  const given = view.rows.filter((row) => row.cells.some((cell) => cell.isGiven)).length;
  const note = view.rows.length < view.count ? `the first ${view.rows.length} are shown` : given && `${given} labelled by you`;
  $("count").replaceChildren(view.columns.length ? counted(view.count, "row") : "Rows", element("span", {}, note));
  const names = view.columns.map(({ name }, index) => element("th", { class: "name", colour: colour(index) }, name));
  $("table").replaceChildren(
    element("thead", {}, element("tr", {}, element("th"), ...names, element("th"))),
    element("tbody", { onmouseleave: () => on.point(null) }, ...view.rows.map((row, index) => drawRow(view.columns, row, index, on))),
    element("tfoot", {}, ...view.rejected.map((values, index) => drawRejected(values, index, on)), ...drawOthers(view, on)),
  );
  const controls = $("table").querySelectorAll("[data-key]");
  for (const it of controls) it.tabIndex = -1;
  setTabStop(withKey(tabStop) ?? controls[0]);
}

/** The table is one stop for Tab, at the place that last had the focus. */
function setTabStop(control) {
  if (!control?.dataset.key) return;
  $("table").querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
  control.tabIndex = 0;
  tabStop = control.dataset.key;
}

/** Arrow keys, Home and End move among the cells and the rows' buttons. */
function move(event) {
  const lines = [...$("table").rows].map((row) => [...row.querySelectorAll("[data-key]")]).filter((it) => it.length);
  const row = lines.findIndex((it) => it.includes(event.target));
  const [down, right] = MOVES[event.key] ?? [];
  if (row < 0 || down === undefined) return;
  const within = (items, index) => items[Math.max(0, Math.min(index, items.length - 1))];
  within(within(lines, row + down), lines[row].indexOf(event.target) + right).focus();
  event.preventDefault();
}

$("table").onkeydown = move;
$("table").addEventListener("focusin", (event) => setTabStop(event.target));

export function markChanges(view, changes) {
  for (const change of changes?.rows.filter((it) => it.page === view.page) ?? []) {
    const isChanged = ({ name }) => !change.columns.length || change.columns.includes(name);
    view.columns.forEach((it, column) => isChanged(it) && cellAt(change.row, column)?.classList.add("changed"));
  }
}

function about(cell, { type }) {
  if (cell.isUnmet) return "The rules do not give this yet";
  if (cell.isUnconverted) return `This cannot be read as one ${type}, so a crawl leaves it empty. A locale may help`;
  return shown(cell.value).slice(0, 500);
}

function drawRow(columns, row, index, on) {
  const cells = row.cells.map((cell, column) => {
    const choose = () => on.choose(index, column);
    const onkeydown = (event) => {
      if (event.key !== "Enter") return;
      choose();
      event.preventDefault();
    };
    const states = { given: cell.isGiven, absent: cell.value === null, unmet: cell.isUnmet, unconverted: cell.isUnconverted };
    const properties = {
      classes: { value: true, number: columns[column].type, ...states },
      colour: colour(column),
      title: about(cell, columns[column]),
      "data-key": `cell ${index} ${column}`,
    };
    return element("td", { ...properties, onclick: choose, onkeydown }, shown(cell.output) || "—");
  });
  const actions = element(
    "td",
    { class: "actions" },
    iconButton("check", "This row is right", () => on.confirm(index), { style: "keep", key: `keep ${index}` }),
    iconButton("cross", "Reject this row", () => on.reject(index), { style: "reject", key: `reject ${index}` }),
  );
  const classes = { confirmed: row.cells.every((cell) => cell.isGiven), doubtful: row.doubt };
  const number = element("th", { scope: "row", title: row.doubt ?? "" }, String(index + 1));
  return element("tr", { classes, onmouseenter: () => on.point(index) }, number, ...cells, actions);
}

function drawRejected(values, index, on) {
  const cells = values.map((value) => element("td", {}, shown(value)));
  const restore = iconButton("undo", "Take the rejection back", () => on.restore(index), { key: `restore ${index}` });
  return element("tr", { class: "rejected" }, element("td"), ...cells, element("td", { class: "actions" }, restore));
}

function drawOthers({ others, columns }, on) {
  const rows = others.map(({ page, caption, values }) => {
    const cells = values.map((value) => element("td", { title: shown(value).slice(0, 500) }, shown(value) || "—"));
    const actions = element("td", { class: "actions" }, iconButton("next", `Go to ${caption}`, null));
    return element("tr", { class: "other", onclick: () => on.page(page) }, element("td"), ...cells, actions);
  });
  const title = element("td", { colspan: columns.length + 1 }, "On the other pages");
  return rows.length ? [element("tr", { class: "title" }, element("td"), title), ...rows] : [];
}

/** Show which cell is being corrected, or which row the last click went to. */
export function markInTable(row, column = null) {
  for (const old of $("table").querySelectorAll(".current, .chosen")) old.classList.remove("current", "chosen");
  const line = $("table").tBodies[0]?.rows[row];
  line?.classList.add("current");
  const cell = column === null ? null : line?.cells[column + 1];
  cell?.classList.add("chosen");
  scrollTo(cell ?? line?.cells[0]);
}
