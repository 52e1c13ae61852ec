// The controls that are drawn from the server's answer: tabs, columns, and the ways from page to page.

import { $, colour, element, icon, iconButton, scrollTo } from "./dom.js";

/** `on` has page(name), column(index), newColumn(), remove(index), next(), stay(), details(index), dropDetails()
 * and table(number). */
export function drawControls(view, aim, on) {
  drawTabs(view, on);
  const page = view.pages.find((it) => it.name === view.page);
  $("page-bar").hidden = !page;
  $("address").textContent = page?.url ?? page?.caption;
  $("start-switch").hidden = !page?.url || view.isDetail;
  $("start-here").checked = page?.isStart;
  const title = view.isDetail ? "detail columns" : "columns";
  $("columns-title").textContent = view.proposal === null ? title : `proposed ${title}`;
  $("proposal").replaceChildren(...drawProposal(view, on));
  const add = { class: "chip new", "aria-pressed": aim.for === "new", "data-key": "new column", onclick: on.newColumn };
  const chips = view.columns.map((column, index) => drawChip(column, index, aim, on));
  $("columns").replaceChildren(...chips, element("button", add, icon("plus"), "New column"));
  $("column-name").placeholder = view.columns.length ? "Name the next column" : "Name a column";
  $("remove-column").hidden = aim.for !== "column";
  $("paging").replaceChildren(...(view.isDetail ? drawDetails(view, aim, on) : drawPaging(view, aim, on)));
  $("details").replaceChildren(...(view.isDetail ? [] : drawDetails(view, aim, on)));
  $("paging").parentElement.hidden = $("details").hidden = view.isReview; // The flow is the user's own.
  $("one-record").checked = view.oneRecord;
  $("undo").disabled = !view.canUndo;
  $("redo").disabled = !view.canRedo;
  $("save").disabled = !view.canSave;
  $("doubt").disabled = !view.columns.length;
  $("doubt").classList.toggle("needed", view.hasDoubts);
  Object.assign($("problem"), { hidden: !view.problem, textContent: view.problem });
}

function drawTabs(view, on) {
  const groups = [...new Set(view.pages.map((it) => it.group))];
  const tabs = (group) => view.pages.filter((it) => it.group === group).map((it) => drawTab(it, view, on));
  const title = (text) => (groups.length > 1 ? [element("h2", {}, text)] : []);
  $("pages").replaceChildren(...groups.flatMap((group) => [...title(group), ...tabs(group)]));
  scrollTo($("pages").querySelector('[aria-current="true"]'));
}

function drawTab(page, view, on) {
  const title = (page.url ?? page.caption) + (page.isStart ? "\nThe crawl starts here" : "");
  const properties = { title, "aria-current": page.name === view.page, "data-key": `page ${page.name}` };
  const classes = { labelled: page.isLabelled, empty: !page.count };
  const count = page.count !== null && element("b", { classes, title: "Rows found" }, String(page.count));
  const content = [page.isStart && icon("flag"), element("span", {}, element("bdi", { dir: "ltr" }, page.caption)), count];
  return element("button", { ...properties, onclick: () => on.page(page.name) }, ...content);
}

function drawChip({ name, kind, type }, index, aim, on) {
  const properties = {
    class: "name",
    "aria-pressed": aim.for === "column" && aim.column === index,
    "data-key": `column ${index}`,
    title: "Give more examples, rename, or choose a type",
    onclick: () => on.column(index),
  };
  const words = [kind !== "text" && kind, type].filter((it) => it && it !== name);
  const note = words.length > 0 && element("small", {}, words.join(", "));
  return element(
    "span",
    { class: "chip", colour: colour(index) },
    element("button", properties, element("i", { class: "dot" }), name, note),
    iconButton("cross", `Drop ${name}`, () => on.remove(index), { key: `drop ${index}` }),
  );
}

function drawProposal(view, on) {
  const button = (text, number) => element("button", { class: "ghost", "data-key": text, onclick: () => on.table(number) }, text);
  if (view.proposal !== null) return [button("Another table", view.proposal + 1), button("Start empty", null)];
  return view.page && !view.columns.length ? [button("Propose a table", 0)] : [];
}

function drawPaging(view, aim, on) {
  if (view.paging) return chosen("Goes through the pages by ", view.paging, iconButton("cross", "Stay on one page", on.stay));
  const properties = { class: "ghost", "aria-pressed": aim.for === "next", "data-key": "next", onclick: on.next };
  const stay = { class: "ghost", "aria-pressed": view.stays, "data-key": "stay", onclick: on.stay };
  return [element("button", properties, icon("next"), "Pick the Next link"), element("button", stay, "Stay on one page")];
}

/** It offers the column in hand if that is a link, and else the first link. */
function drawDetails(view, aim, on) {
  const cancel = iconButton("cross", "Do without details", on.dropDetails);
  if (view.hasDetails) return chosen("Details from each row’s ", view.link, cancel);
  if (view.link) return [element("span", { class: "error" }, "The detail pages have no column yet"), cancel];
  const isLink = (column) => column?.kind === "link";
  const index = isLink(view.columns[aim.column]) ? aim.column : view.columns.findIndex(isLink);
  if (index < 0) return [];
  const words = element("span", {}, "Add details from each row’s ", element("b", {}, view.columns[index].name));
  return [element("button", { class: "ghost", "data-key": "details", onclick: () => on.details(index) }, icon("plus"), words)];
}

const chosen = (text, name, cancel) => [icon("check"), element("span", {}, text, element("b", {}, name)), cancel];
