// The labeller's page. The server holds the work; this holds only what the next click is for.

import { $, colour, counted, element, icon, iconButton, toast } from "./dom.js";
import { Frame } from "./frame.js";
import { drawTable, markInTable, shown } from "./table.js";

const NEW_COLUMN = { for: "new" };
const KIND_BY_NAME = { link: /\b(link|url|href)$/i, image: /\b(image|img|photo|picture|thumbnail)( url)?$/i };

let view = null; // The server's last answer.
let aim = NEW_COLUMN; // Or { for: "column", column }, { for: "cell", row, column, why } or { for: "next" }.
let doubtsSeen = 0;
let queue = Promise.resolve();
let waiting = 0;

const kinds = $("column-form").elements.kind;
const frame = new Frame({ onPick: pick, onKey, caption });
const aimedColumn = () => view.columns[aim.column];
const typedName = () => $("column-name").value.trim();

// Talking to the server

async function ask(action, details) {
  const body = JSON.stringify({ page: view?.page, version: view?.version, ...details });
  const reply = await fetch(`api/${action}`, { method: "POST", headers: { "Content-Type": "application/json" }, body })
    .catch(() => Promise.reject(new Error("The labeller has stopped. Start it again: your work is kept.")));
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

/** Actions go one at a time, in the order of the clicks. Resolves to the answer, or null if refused. */
function send(action, details = {}) {
  const version = view?.version; // Row numbers mean the table as it was when the user clicked.
  document.body.setAttribute("aria-busy", ++waiting > 0);
  queue = queue
    .then(() => ask(action, { version, ...details }))
    .then(show)
    .catch((error) => (toast(error.message, true), null))
    .finally(() => document.body.setAttribute("aria-busy", --waiting > 0));
  return queue;
}

async function show(answer) {
  if (answer.version !== view?.version) doubtsSeen = 0;
  const isStale = aim.for === "cell" && (answer.version !== view.version || answer.page !== view.page);
  view = answer;
  if (view.page) {
    await frame.show(`pages/${encodeURIComponent(view.page)}${$("styles").checked ? "" : "?plain"}`);
    frame.highlight(view);
  }
  drawTable(view, {
    choose: (row, column) => aimAt({ for: "cell", row, column }),
    point: (row) => frame.emphasise(row ?? aim.row),
    confirm: (row) => send("confirm", { row }),
    reject: (row) => send("reject", { row }),
    restore: (row) => send("restore", { row }),
  });
  if (isStale || (aim.for === "column" && !aimedColumn())) aimAt(NEW_COLUMN);
  else drawControls();
  markInTable(aim.row ?? view.row, aim.row === undefined ? null : aim.column);
  if (view.notice) toast(view.notice);
  return answer;
}

// What a click in the page is for

function aimAt(next) {
  aim = next;
  const column = aim.for === "column" ? aimedColumn() : null;
  $("column-name").value = column?.name ?? "";
  kinds.value = column?.kind ?? "text";
  drawControls();
  const isCell = aim.for === "cell";
  markInTable(aim.row, isCell ? aim.column : null);
  frame.emphasise(aim.row, isCell ? aim.column : null);
  if (isCell) $("cell-value").value = shown(view.rows[aim.row].cells[aim.column].value);
  if (!document.querySelector("dialog[open]")) $(isCell ? "cell-value" : "column-name").focus();
}

async function pick(where, cell) {
  const isIdle = aim.for === "new" && !typedName() && kinds.value === "text";
  if (cell && isIdle) return aimAt({ for: "cell", ...cell });
  const details = { ...where, column: aimedColumn()?.name, row: aim.row };
  const before = { aim, name: $("column-name").value, kind: kinds.value };
  if (aim.for === "new") Object.assign(details, { name: typedName(), kind: kinds.value });
  const sent = send(aim.for === "next" ? "paging" : "pick", details);
  if (aim.for !== "column") aimAt(NEW_COLUMN); // The user may type the next name while the learner works.
  const answer = await sent;
  if (!answer && aim === NEW_COLUMN && !typedName()) {
    aimAt(before.aim);
    [$("column-name").value, kinds.value] = [before.name, before.kind];
    drawControls();
  }
  if (answer?.follow) followNext();
}

/** Fetch the next page outside the queue, so that labelling goes on meanwhile. */
function followNext() {
  ask("follow").then(() => send("view"), (error) => toast(error.message, true));
}

function caption() {
  if (aim.for === "next") return "Next link";
  return aimedColumn()?.name ?? (typedName() || "New column");
}

function hint() {
  const name = element("b", {}, caption());
  if (!view.page) return ["Add a page to begin."];
  if (aim.for === "next") return ["Click the link or button that leads to the next page."];
  if (aim.for === "cell") return ["Click the right ", name, ` for row ${aim.row + 1}.`];
  if (aim.for === "column") return ["Click a ", name, " that was missed, or the right one in a row that is wrong."];
  if (typedName()) return ["Click one ", name, kinds.value === "text" ? ", or drag over part of a text." : "."];
  if (!view.columns.length) return ["Name your first column, then click one of its values below."];
  if (!view.paging) return ["Add another column, or click the site’s Next link. Then check the rows and save."];
  return ["Check the rows, and click any cell that is wrong. Then save."];
}

// Drawing

function drawControls() {
  document.body.style.setProperty("--colour", colour(aim.column ?? view.columns.length));
  $("hint").replaceChildren(...hint());
  $("pages").replaceChildren(...view.pages.map(drawTab));
  const isNew = aim.for === "new";
  const add = { class: "chip new", "aria-pressed": isNew, onclick: () => aimAt(NEW_COLUMN) };
  $("columns").replaceChildren(...view.columns.map(drawChip), element("button", add, icon("plus"), "New column"));
  $("column-name").placeholder = view.columns.length ? "Name the next column" : "Name a column, such as price";
  $("remove-column").hidden = aim.for !== "column";
  $("paging").replaceChildren(...drawPaging());
  $("one-record").checked = view.oneRecord;
  $("undo").disabled = !view.canUndo;
  $("redo").disabled = !view.canRedo;
  $("save").disabled = !view.columns.length;
  $("doubt").disabled = !view.doubts.length;
  $("doubt").classList.toggle("needed", view.doubts.some((doubt) => doubt.isReal));
  Object.assign($("problem"), { hidden: !view.problem, textContent: view.problem });
  $("cell-form").hidden = aim.for !== "cell";
  if (aim.for === "cell") {
    const place = element("b", {}, `Row ${aim.row + 1}, ${aimedColumn().name}`);
    $("cell-about").replaceChildren(place, aim.why ? ` — ${aim.why}` : "");
  }
}

function drawTab(page) {
  const properties = { title: page.url ?? page.name, "aria-current": page.name === view.page };
  const classes = { labelled: page.isLabelled, empty: !page.count };
  const count = page.count !== null && element("b", { classes, title: "Rows found" }, String(page.count));
  const onclick = () => send("view", { page: page.name });
  return element("button", { ...properties, onclick }, element("span", {}, page.caption), count);
}

function drawChip({ name, kind }, column) {
  const isAimed = aim.for === "column" && aim.column === column;
  const properties = { class: "chip", colour: colour(column), "aria-pressed": isAimed, title: "Give more examples, rename or remove" };
  const onclick = () => aimAt(isAimed ? NEW_COLUMN : { for: "column", column });
  const note = kind !== "text" && kind !== name && element("small", {}, kind);
  return element("button", { ...properties, onclick }, element("i", { class: "dot" }), name, note);
}

function drawPaging() {
  if (view.paging) {
    const words = element("span", {}, "Goes through the pages by ", element("b", {}, view.paging));
    return [icon("check"), words, iconButton("cross", "Stay on one page", () => send("paging", { node: null }))];
  }
  const onclick = () => aimAt(aim.for === "next" ? NEW_COLUMN : { for: "next" });
  return [element("button", { class: "ghost", "aria-pressed": aim.for === "next", onclick }, icon("next"), "Pick the Next link")];
}

// The other controls

async function goToDoubt() {
  const doubt = view.doubts[doubtsSeen++ % view.doubts.length];
  if (doubt.page !== view.page && !(await send("view", { page: doubt.page }))) return;
  aimAt({ for: "cell", row: doubt.row, column: doubt.column, why: doubt.message });
}

function changeColumn() {
  if (aim.for !== "column") return drawControls();
  const { name, kind } = aimedColumn();
  if (typedName() === name && kinds.value === kind) return;
  send("change", { column: name, name: typedName(), kind: kinds.value }).then((answer) => answer || aimAt(aim));
}

async function save() {
  $("save").textContent = "Training…";
  const saved = (await send("save"))?.saved;
  $("save").textContent = "Save";
  if (!saved) return;
  $("saved-summary").textContent = `The wrapper was trained on ${counted(saved.rows, "row")}. To crawl the site, run:`;
  $("command").textContent = saved.command;
  $("copy").textContent = "Copy";
  $("saved-files").replaceChildren(...saved.files.map(([path, about]) => element("li", {}, element("code", {}, path), about)));
  $("saved-notes").textContent = saved.notes.join("\n");
  $("saved-dialog").showModal();
}

async function addPage(event) {
  event.preventDefault();
  const button = $("fetch-form").querySelector(".primary");
  Object.assign(button, { disabled: true, textContent: "Fetching…" });
  try {
    const { page } = await ask("fetch", { url: $("url").value });
    $("fetch-dialog").close();
    $("url").value = $("fetch-error").textContent = "";
    await send("view", { page });
    aimAt(NEW_COLUMN);
  } catch (error) {
    $("fetch-error").textContent = error.message;
  }
  Object.assign(button, { disabled: false, textContent: "Fetch" });
}

function onKey(event) {
  if (document.querySelector("dialog[open]")) return;
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  const isTyping = event.target.ownerDocument === document && event.target.type === "text" && event.target.value;
  if (event.key === "Escape") aimAt(NEW_COLUMN);
  else if (key === "s") $("save").click();
  else if (key === "z" && !isTyping) $(event.shiftKey ? "redo" : "undo").click();
  else return;
  event.preventDefault();
}

const setCell = (value) => send("type", { row: aim.row, column: aimedColumn().name, value });

document.onkeydown = onKey;
$("undo").onclick = () => send("undo");
$("redo").onclick = () => send("redo");
$("save").onclick = save;
$("doubt").onclick = goToDoubt;
$("styles").onchange = () => send("view");
$("one-record").onchange = (event) => send("one_record", { on: event.target.checked }).then(drawControls);
$("column-form").onchange = changeColumn;
$("column-form").onsubmit = (event) => event.preventDefault();
$("column-name").oninput = () => {
  if (aim.for === "column") return;
  const name = $("column-name").value;
  if (aim !== NEW_COLUMN) aimAt(NEW_COLUMN);
  $("column-name").value = name;
  const words = name.replace(/[_-]/g, " ").trim();
  const guess = ["image", "link"].find((kind) => KIND_BY_NAME[kind].test(words));
  if (guess || "guessed" in $("kinds").dataset) kinds.value = guess ?? "text";
  $("kinds").toggleAttribute("data-guessed", Boolean(guess));
  drawControls();
};
$("kinds").oninput = () => $("kinds").removeAttribute("data-guessed");
$("remove-column").onclick = () => {
  send("remove", { column: aimedColumn().name });
  aimAt(NEW_COLUMN);
};
$("cell-form").onsubmit = (event) => {
  event.preventDefault();
  setCell($("cell-value").value);
};
$("missing").onclick = () => setCell("");
$("close-cell").onclick = () => aimAt(NEW_COLUMN);
$("add-page").onclick = () => $("fetch-dialog").showModal();
$("fetch-form").onsubmit = addPage;
$("copy").onclick = () => navigator.clipboard.writeText($("command").textContent).then(() => ($("copy").textContent = "Copied"));
for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();
$("divider").onpointerdown = (event) => event.target.setPointerCapture(event.pointerId);
$("divider").onpointermove = (event) => {
  if (event.buttons) document.body.style.setProperty("--panel", `${innerWidth - event.clientX - 3}px`);
};

send("view").then(() => view && !view.page && $("fetch-dialog").showModal());
