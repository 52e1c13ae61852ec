// The labeller's page. The server holds the work; this holds only what the next click is for.

import { drawChanges } from "./changes.js";
import { drawControls } from "./controls.js";
import { askForPage, openDetails, showSaved } from "./dialogs.js";
import { $, colour, element, keepingFocus, pointerReleased, scrollTo, toast, withKey } from "./dom.js";
import { Frame } from "./frame.js";
import { ask, inTurn, onOtherTab } from "./server.js";
import { cellAt, drawTable, markChanges, markInTable, shown } from "./table.js";

const NEW_COLUMN = { for: "new" };
const KIND_BY_NAME = { link: /\b(link|url|href)$/i, image: /\b(image|img|photo|picture|thumbnail)( url)?$/i };

let view = null; // The server's last answer.
let aim = NEW_COLUMN; // Or { for: "column", column }, { for: "cell", row, column, why } or { for: "next" }.
let changes = null; // What the last edit did to other rows.
let offer = null; // What a rule for it would do to more.
let isUnentered = false; // The aimed column or cell has something typed that the server has not got.

const kinds = $("column-form").elements.kind;
const frame = new Frame({ onPick: pick, onKey, caption });
const aimedColumn = () => view.columns[aim.column];
const typedName = () => $("column-name").value.trim().replace(/\s+/g, " ");
const nameOf = (column) => (aim.for === "column" && aim.column === column ? typedName() : view.columns[column]?.name);
const typedColumn = () => ({ name: typedName(), kind: kinds.value, type: $("column-type").value, locale: $("column-locale").value.trim() });

// Actions

/** Resolves to the answer, or null if refused. What is typed is entered first, and must be accepted. */
function send(action, details = {}) {
  const version = view?.version; // Row numbers mean the table as it was when the user clicked.
  const entered = enterTyped();
  return inTurn(async () => {
    const answer = (await entered) && (await show(await ask(action, { page: view?.page, version, ...details })));
    if (answer?.mayOffer) inTurn(lookForOffer); // That takes longer, and the edit is on the screen by now.
    return answer;
  });
}

async function lookForOffer() {
  const answer = await ask("offer", { page: view.page });
  await pointerReleased();
  if (answer.version !== view.version) return;
  offer = answer.offer;
  drawReports();
  scrollTo($("table").querySelector(".current")?.cells[0]);
  if (answer.notice) toast(answer.notice);
}

function drawReports() {
  drawChanges(changes, offer, view.page, { undo: () => send("undo"), apply: () => send("apply") });
  for (const it of [changes, offer]) markChanges(view, it);
}

function enterTyped() {
  if (!isUnentered) return true;
  isUnentered = false;
  const column = aimedColumn().name;
  if (aim.for === "cell") return send("type", { row: aim.row, column, value: $("cell-value").value });
  const wanted = typedColumn();
  if (wanted.name === column || wanted.kind === aimedColumn().kind) return changeColumn(column, wanted);
  changeColumn(column, { ...wanted, kind: aimedColumn().kind }); // The server takes these one at a time.
  return changeColumn(wanted.name, wanted);
}

async function changeColumn(column, wanted) {
  const answer = await send("change", { column, ...wanted });
  if (!answer && aim.for === "column") aimAt(aim, () => null);
  return answer;
}

/** Look again, and leave alone what the user is typing. */
const refresh = () => inTurn(async () => show(await ask("view", { page: view?.page })));

async function show(answer) {
  await pointerReleased();
  if (answer.version !== view?.version) changes = offer = null;
  changes = answer.changes ?? changes;
  const [isLost, aimed] = [view && !isStillThere(answer), view && JSON.stringify(aimedColumn())];
  view = answer;
  if (isLost) [aim, isUnentered] = [NEW_COLUMN, false];
  if (isLost || (aim.for === "column" && !isUnentered && aimed !== JSON.stringify(aimedColumn()))) fillForm();
  $("page").hidden = !view.page;
  if (view.page) {
    await frame.show(`pages/${view.page.split("/").map(encodeURIComponent).join("/")}${$("styles").checked ? "" : "?plain"}`);
    frame.highlight(view);
  }
  keepingFocus(() => {
    drawTable(view, onTable);
    drawReports();
  });
  draw();
  markInTable(aim.row ?? view.row, aim.for === "cell" ? aim.column : null);
  if (view.added !== undefined) [$("columns").lastChild, cellAt(view.row, view.added)].forEach(scrollTo);
  if (view.notice) toast(view.notice);
  return answer;
}

/** Whether the aimed column or cell is in the same place in the new answer. */
function isStillThere(answer) {
  if (aim.column === undefined) return true;
  if (answer.isDetail !== view.isDetail || answer.columns.length !== view.columns.length) return false;
  const nodes = ({ rows }) => rows[aim.row]?.cells.flatMap((cell) => cell.nodes) ?? [];
  return aim.for === "column" || (answer.page === view.page && nodes(answer).some((node) => nodes(view).includes(node)));
}

// What a click in the page is for

function aimAt(next, focus = () => $(next.for === "cell" ? "cell-value" : "column-name")) {
  enterTyped();
  aim = next;
  fillForm();
  draw();
  const column = aim.for === "cell" ? aim.column : null;
  markInTable(aim.row, column);
  frame.emphasise(aim.row, column);
  if (!document.querySelector("dialog[open]")) focus()?.focus();
  if (document.activeElement === $("cell-value")) $("cell-value").select(); // Typing replaces the value.
}

function fillForm(column = aim.for === "column" ? aimedColumn() : null) {
  $("column-name").value = column?.name ?? "";
  kinds.value = column?.kind ?? "text";
  $("column-type").value = column?.type ?? "";
  $("column-locale").value = column?.locale ?? "";
  if (aim.for === "cell") $("cell-value").value = shown(view.rows[aim.row].cells[aim.column].value);
}

/** Go back to adding columns, and drop what is typed. From a cell, the focus returns to the table. */
function leave() {
  const { row, column } = aim;
  const stays = !document.activeElement.closest("#cell-form, #column-form") && document.activeElement;
  isUnentered = false;
  aimAt(NEW_COLUMN, () => stays || cellAt(row, column) || $("column-name"));
}

async function pick(where, cell) {
  const before = { aim, column: typedColumn() };
  const isIdle = aim.for === "new" && !typedName() && kinds.value === "text" && !before.column.type;
  if (cell && isIdle) return aimAt({ for: "cell", ...cell });
  const details = { ...where, column: nameOf(aim.column), row: aim.row, ...(aim.for === "new" && before.column) };
  if (aim.for === "cell") isUnentered = false; // The click says what the value is.
  const sent = send(aim.for === "next" ? "paging" : "pick", details);
  // The user may type the next name while the learner works. One who picks by keyboard stays in the page.
  const focus = document.activeElement === $("window") ? $("window") : $("column-name");
  if (aim.for !== "column") aimAt(NEW_COLUMN, () => focus);
  const answer = await sent;
  if (!answer && aim === NEW_COLUMN && !typedName()) {
    aimAt(before.aim, () => focus);
    fillForm(before.column);
    draw();
  }
  // The next page is fetched out of turn, so that labelling goes on meanwhile.
  if (answer?.follow) ask("follow", { page: answer.page }).then(refresh, (error) => toast(error.message, true));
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
  if (view.isReview) return ["Correct or vouch for each row in doubt: ", element("b", {}, "Least sure row"), " goes to the next. Then save."];
  if (view.proposal !== null) return ["Drop the columns that you don’t want, or click a value to add one. Then save."];
  if (view.isDetail) return ["Click each value that you want from this page, and check the other detail pages. Then save."];
  if (!view.columns.length) return ["Name your first column, then click one of its values below."];
  return ["Add another column, or click any cell that is wrong. Then save."];
}

function draw() {
  document.body.style.setProperty("--colour", colour(aim.column ?? view.columns.length));
  $("hint").replaceChildren(...hint());
  keepingFocus(() => drawControls(view, aim, onControls));
  $("column-type").hidden = ["link", "image"].includes(kinds.value);
  $("column-locale").hidden = $("column-type").hidden || !$("column-type").value;
  $("cell-form").hidden = aim.for !== "cell";
  if (aim.for === "cell") {
    const place = element("b", {}, `Row ${aim.row + 1}, ${aimedColumn().name}`);
    $("cell-about").replaceChildren(place, aim.why ? ` — ${aim.why}` : "");
  }
}

// The other controls

const onTable = {
  choose: (row, column) => aimAt({ for: "cell", row, column }),
  point: (row) => frame.emphasise(row ?? aim.row),
  confirm: (row) => send("confirm", { row }),
  reject: (row) => send("reject", { row }),
  page: (page) => send("view", { page }),
  restore: (row) => send("restore", { row }),
};

const onControls = {
  page: (page) => send("view", { page }),
  column: (column) => aimAt(aim.for === "column" && aim.column === column ? NEW_COLUMN : { for: "column", column }),
  newColumn: () => aimAt(NEW_COLUMN),
  next: () => aimAt(aim.for === "next" ? NEW_COLUMN : { for: "next" }, () => withKey("next")),
  stay: () => send("paging", { node: null }),
  table: (number) => send("choose_table", { number }).then(() => aimAt(NEW_COLUMN)),
  dropDetails: () => send("drop_details"),
  remove(column) {
    if (column === aim.column) leave();
    send("remove", { column: view.columns[column].name });
  },
  async details(column) {
    const page = (await enterTyped()) && (await openDetails(view.page, view.columns[column].name));
    if (page) goToPage(page);
  },
};

const goToPage = (page) => send("view", { page }).then(() => aimAt(NEW_COLUMN));
const addPage = () => askForPage(view, goToPage);

async function goToDoubt() {
  const answer = await send("doubt");
  if (answer?.doubt) aimAt(answer.doubt, () => null);
}

async function setCell(value) {
  const aimed = aim;
  isUnentered = false;
  const answer = await send("type", { row: aim.row, column: aimedColumn().name, value });
  if (answer && aim === aimed) leave();
}

async function save() {
  const unused = aim.for === "new" && typedName();
  $("save").textContent = "Training…";
  const saved = (await send("save"))?.saved;
  $("save").textContent = "Save";
  if (saved && unused) saved.notes.push(`“${unused}” is not a column yet. Click one of its values, and save again.`);
  if (saved) showSaved(saved);
}

/** A new column's name may say what kind it is. */
function nameTyped() {
  if (aim.for === "column") return (isUnentered = true);
  const name = $("column-name").value;
  if (aim !== NEW_COLUMN) aimAt(NEW_COLUMN);
  $("column-name").value = name;
  const words = name.replace(/[_-]/g, " ").trim();
  const guess = ["image", "link"].find((kind) => KIND_BY_NAME[kind].test(words));
  if (guess || "guessed" in $("kinds").dataset) kinds.value = guess ?? "text";
  $("kinds").toggleAttribute("data-guessed", Boolean(guess));
  draw();
}

function optionChosen() {
  $("kinds").removeAttribute("data-guessed");
  if (aim.for === "column") {
    isUnentered = true;
    enterTyped();
  }
  draw();
}

/** Enter in the form: rename the column, or go and pick the new one's value. */
function columnEntered(event) {
  if (event.key !== "Enter" || !event.target.matches("input")) return;
  event.preventDefault();
  if (aim.for === "column" && isUnentered) enterTyped();
  else $("window").focus();
}

function onKey(event) {
  if (document.querySelector("dialog[open]")) return;
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  const isInBox = event.target.ownerDocument === document && event.target.type === "text";
  const isTyping = isInBox && (isUnentered || (aim.for === "new" && event.target.value));
  const hop = event.key === "Tab" && aim.for === "cell" && (event.shiftKey ? ["cell-value", "window"] : ["window", "cell-value"]);
  if (event.key === "Escape") leave();
  else if (hop && document.activeElement.id === hop[0]) $(hop[1]).focus(); // A cell's box and the page are neighbours.
  else if (key === "s") $("save").click();
  else if (key === "z" && !isTyping) $(event.shiftKey ? "redo" : "undo").click();
  else return;
  event.preventDefault();
}

document.onkeydown = onKey;
document.onvisibilitychange = () => (document.hidden ? enterTyped() : refresh());
onOtherTab(refresh);
$("undo").onclick = () => send("undo");
$("redo").onclick = () => send("redo");
$("save").onclick = save;
$("doubt").onclick = goToDoubt;
$("styles").onchange = () => send("view");
$("start-here").onchange = (event) => send("start_here", { on: event.target.checked }).then(draw);
$("one-record").onchange = (event) => send("one_record", { on: event.target.checked }).then(draw);
$("remove-page").onclick = () => send("remove_page");
$("add-page").onclick = addPage;
$("column-form").onkeydown = columnEntered;
$("column-name").oninput = nameTyped;
$("column-locale").oninput = () => (isUnentered = aim.for === "column");
$("kinds").onchange = $("column-type").onchange = optionChosen;
$("remove-column").onclick = () => onControls.remove(aim.column);
$("cell-value").oninput = () => (isUnentered = true);
$("cell-form").onsubmit = (event) => {
  event.preventDefault();
  setCell($("cell-value").value);
};
$("missing").onclick = () => setCell("");
$("close-cell").onclick = leave;
$("divider").onpointerdown = (event) => event.target.setPointerCapture(event.pointerId);
$("divider").onpointermove = (event) => {
  if (event.buttons) document.body.style.setProperty("--panel", `${innerWidth - event.clientX - 3}px`);
};

refresh().then((answer) => {
  if (answer?.doubt) aimAt(answer.doubt);
  else if (answer && !answer.page) addPage();
});
