// Talking to the server.

import { toast } from "./dom.js";

// Each browser tab undoes only its own edits, and has the others look again after one.
const tab = (sessionStorage.tab ??= crypto.randomUUID());
const otherTabs = new BroadcastChannel(location.pathname);
const LOOKS = ["view", "doubt", "offer", "cancel"];

let queue = Promise.resolve();
let waiting = 0;

// A tab holds a lock while it is open. The edits of one that is closed are anyone's to undo.
navigator.locks.request(tab, { mode: "shared" }, () => new Promise(() => {}));

export function onOtherTab(listener) {
  const watched = new Set([tab]);
  otherTabs.onmessage = ({ data: other }) => {
    if (!watched.has(other)) navigator.locks.request(other, () => watched.delete(other)).then(listener);
    watched.add(other);
    listener();
  };
}

export async function ask(action, details) {
  const body = JSON.stringify({ tab, tabs: (await navigator.locks.query()).held.map((it) => it.name), ...details });
  const reply = await fetch(`api/${action}`, { method: "POST", headers: { "Content-Type": "application/json" }, body })
    .catch(() => Promise.reject(new Error("The labeller has stopped. Start it again: your work is kept.")));
  if (!reply.ok) throw new Error(await reply.text());
  if (!LOOKS.includes(action)) otherTabs.postMessage(tab);
  return reply.json();
}

/** Jobs go one at a time, in the order of the clicks. Resolves to the job's result, or null if it was refused. */
export function inTurn(job) {
  document.body.setAttribute("aria-busy", ++waiting > 0);
  queue = queue
    .then(job)
    .catch((error) => (toast(error.message, true), null))
    .finally(() => document.body.setAttribute("aria-busy", --waiting > 0));
  return queue;
}

/** A fetch that closing the dialog stops. Resolves to null if it was stopped. */
export async function fetchIn(dialog, action, details) {
  const name = crypto.randomUUID();
  let isCancelled = false;
  dialog.onclose = () => {
    isCancelled = true;
    ask("cancel", { fetch: name }).catch(() => {});
  };
  try {
    return await ask(action, { ...details, fetch: name });
  } catch (error) {
    if (isCancelled) return null;
    throw error;
  } finally {
    if (!isCancelled) dialog.onclose = null;
  }
}
