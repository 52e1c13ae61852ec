// Rows that an edit changed beside the one that it named, and rows that the saved wrapper gives otherwise.

import { $, counted, element } from "./dom.js";
import { shown } from "./table.js";

const LISTED = 200;
const QUOTED_LETTERS = 60;

/** A long value is cut to the part where it starts to differ from `other`. */
function quoted(value, other = null) {
  if (value === null) return "empty";
  const [text, rival] = [value, other].map((it) => (it === null ? "" : shown(it)));
  let same = 0;
  while (same < text.length && text[same] === rival[same]) same++;
  const start = same > QUOTED_LETTERS / 2 ? same - QUOTED_LETTERS / 3 : 0;
  const end = start + QUOTED_LETTERS;
  return `“${start ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}”`;
}

const summary = (row) => Object.values(row).filter(Boolean).slice(0, 3).map((it) => quoted(it)).join(", ");

function wording(change) {
  if (!change.old) return `added: ${summary(change.new)}`;
  if (!change.new) return `dropped: ${summary(change.old)}`;
  const { old, new: now } = change;
  return change.columns.map((name) => `${name}: ${quoted(old[name], now[name])} → ${quoted(now[name], old[name])}`).join("; ");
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
export function drawChanges(changes, offer, page, on) {
  const report = (found, start, label, onclick) => {
    const text = element("b", {}, `${start} ${counted(found.count, "other row")}.`);
    return [element("div", { class: "line" }, text, element("button", { onclick }, label)), listOf(found, page)];
  };
  $("changes").hidden = !changes && !offer;
  $("changes").replaceChildren(
    ...(changes ? report(changes, "That changed", "Undo that", on.undo) : []),
    ...(offer ? report(offer, "The same rule would change", "Apply to them", on.apply) : []),
  );
}
