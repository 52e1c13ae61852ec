// The live table of rows.

import { $, colour, counted, element, iconButton } from "./dom.js";

export const shown = (value) => [value ?? []].flat().join(" | ");

/** `on` has choose(row, column), point(row), confirm(row), reject(row) and restore(index). */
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
    element("tbody", { onmouseleave: () => on.point(null) }, ...view.rows.map((row, index) => drawRow(row, index, on))),
    element("tfoot", {}, ...view.rejected.map((values, index) => drawRejected(values, index, on))),
  );
}

function drawRow(row, index, on) {
  const cells = row.cells.map((cell, column) => {
    const choose = () => on.choose(index, column);
    const properties = {
      classes: { value: true, given: cell.isGiven, absent: cell.value === null, unmet: cell.isUnmet },
      colour: colour(column),
      title: cell.isUnmet ? "The learner does not find this value yet" : shown(cell.value).slice(0, 500),
      tabindex: 0,
      onclick: choose,
      onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), choose()),
    };
    return element("td", properties, shown(cell.value) || "—");
  });
  const actions = element(
    "td",
    { class: "actions" },
    iconButton("check", "This row is right", () => on.confirm(index), "keep"),
    iconButton("cross", "Reject this row", () => on.reject(index), "reject"),
  );
  const classes = { confirmed: row.cells.every((cell) => cell.isGiven), doubtful: row.doubt };
  const number = element("th", { scope: "row", title: row.doubt ?? "" }, String(index + 1));
  return element("tr", { classes, onmouseenter: () => on.point(index) }, number, ...cells, actions);
}

function drawRejected(values, index, on) {
  const cells = values.map((value) => element("td", {}, shown(value)));
  const restore = iconButton("undo", "Take the rejection back", () => on.restore(index));
  return element("tr", { class: "rejected" }, element("td"), ...cells, element("td", { class: "actions" }, restore));
}

/** Show which cell is being corrected, or which row the last click went to. */
export function markInTable(row, column = null) {
  for (const old of $("table").querySelectorAll(".current, .chosen")) old.classList.remove("current", "chosen");
  const line = $("table").tBodies[0]?.rows[row];
  line?.classList.add("current");
  const cell = column === null ? null : line?.cells[column + 1];
  cell?.classList.add("chosen");
  (cell ?? line?.cells[0])?.scrollIntoView({ block: "nearest", inline: "nearest" });
}
