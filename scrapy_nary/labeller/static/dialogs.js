// The dialogs: adding a page, opening the detail pages, and what was saved.

import { listOf } from "./changes.js";
import { $, counted, element, toast } from "./dom.js";
import { fetchIn } from "./server.js";

/** `onAdded` gets the new page's name. */
export function askForPage(view, onAdded) {
  const [dialog, button] = [$("fetch-dialog"), $("fetch-form").querySelector(".primary")];
  const start = $("fetch-start").querySelector("input");
  const isFirst = !view.pages.length;
  const setWaiting = (is) => Object.assign(button, { disabled: is, textContent: is ? "Fetching…" : "Fetch" });
  setWaiting(false);
  start.checked = isFirst;
  $("fetch-start").hidden = isFirst || view.isDetail;
  $("fetch-error").textContent = "";
  $("fetch-form").onsubmit = async (event) => {
    event.preventDefault();
    setWaiting(true);
    $("fetch-error").textContent = "";
    try {
      const answer = await fetchIn(dialog, "fetch", { page: view.page, url: $("url").value, start: start.checked });
      if (!answer) return;
      dialog.close();
      $("url").value = "";
      onAdded(answer.page);
    } catch (error) {
      $("fetch-error").textContent = error.message;
      setWaiting(false);
      $("url").focus();
    }
  };
  dialog.showModal();
}

/** Resolves to the name of the first detail page, or to nothing. */
export async function openDetails(page, column) {
  const dialog = $("details-dialog");
  dialog.showModal();
  const answer = await fetchIn(dialog, "details", { page, column }).catch((error) => toast(error.message, true));
  if (answer !== null) dialog.close();
  if (answer?.notice) toast(answer.notice, true);
  return answer?.page;
}

export function showSaved({ rows, starts, paging, command, files, notes, differences }) {
  const from = starts.length ? ` from ${new Intl.ListFormat("en").format(starts)}` : "";
  const onward = paging ? `, through the pages by “${paging}”` : "";
  $("saved-summary").textContent = `Trained on ${counted(rows, "row")}.${command ? ` To crawl the site${from}${onward}, run:` : ""}`;
  $("command-box").hidden = !command;
  $("command").textContent = command;
  $("copy").textContent = "Copy";
  $("saved-files").replaceChildren(...files.map(([path, about]) => element("li", {}, element("code", {}, path), about)));
  $("saved-notes").textContent = notes.join("\n");
  const report = [
    element("b", {}, `A crawl will differ from your table in ${counted(differences.count, "row")}.`),
    listOf(differences),
    "Where the table was right, give its value again or ✓ the row, and save once more.",
  ];
  $("saved-differences").replaceChildren(...(differences.count ? report : []));
  $("saved-dialog").showModal();
}

$("copy").onclick = () => navigator.clipboard.writeText($("command").textContent).then(() => ($("copy").textContent = "Copied"));
for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();
