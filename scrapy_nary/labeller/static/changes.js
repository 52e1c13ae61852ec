// Rows that an edit changed beside the one that it named, and rows that the saved wrapper gives otherwise.

import { $, counted, element } from "./dom.js";
import { shown } from "./table.js";

const LISTED = 200;

const quoted = (value) => (value === null ? "empty" : `“${shown(value).slice(0, 60)}”`);
const summary = (row) => Object.values(row).filter(Boolean).slice(0, 3).map(quoted).join(", ");

function wording(change) {
  if (!change.old) return `added: ${summary(change.new)}`;
  if (!change.new) return `dropped: ${summary(change.old)}`;
  return change.columns.map((name) => `${name}: ${quoted(change.old[name])} → ${quoted(change.new[name])}`).join("; ");
}

/** Those of the page in view come first. The others name their page. */
export function listOf({ rows, count }, page) {
  const listed = rows.toSorted((a, b) => (b.page === page) - (a.page === page)).slice(0, LISTED);
  const items = listed.map((change) => {
    const place = [change.page !== page && change.caption, change.row !== null && `row ${change.row + 1}`].filter(Boolean);
    const text = wording(change);
    return element("li", { title: text }, place.length && element("span", {}, place.join(", ")), text);
  });
  const more = count > listed.length && element("li", {}, `and ${counted(count - listed.length, "other")}`);
  return element("ul", { class: "changed" }, ...items, more);
}

/** `on` has undo() and apply(). */
export function drawChanges(changes, page, on) {
  $("changes").hidden = !changes;
  if (!changes) return $("changes").replaceChildren();
  const rows = counted(changes.count, "other row");
  const [text, label, onclick] = changes.isOffer
    ? [`The same rule would change ${rows}.`, "Apply to them", on.apply]
    : [`That changed ${rows}.`, "Undo that", on.undo];
  const head = element("div", { class: "line" }, element("b", {}, text), element("button", { onclick }, label));
  $("changes").replaceChildren(head, listOf(changes, page));
}
