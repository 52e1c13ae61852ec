// Small helpers for our own page. Text only ever goes in as text nodes, never as HTML.

const COLOURS = ["#4f7cff", "#12b886", "#f59f00", "#e64980", "#9b5de5", "#15aabf", "#f76707", "#74b816"];

export const colour = (index) => COLOURS[index % COLOURS.length];
export const $ = (id) => document.getElementById(id);
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** An element. `on…` properties are handlers, `colour` sets --colour, `classes` maps names to booleans. */
export function element(tag, { colour, classes = {}, ...properties } = {}, ...children) {
  const made = document.createElement(tag);
  if (colour) made.style.setProperty("--colour", colour);
  made.classList.add(...Object.keys(classes).filter((name) => classes[name]));
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

export function icon(name) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = create("svg");
  svg.appendChild(create("use")).setAttribute("href", `#i-${name}`);
  return svg;
}

export function iconButton(name, label, onclick, { style = "", key = label } = {}) {
  return element("button", { class: `ghost ${style}`, "aria-label": label, title: label, "data-key": key, onclick }, icon(name));
}

export const withKey = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);
export const scrollTo = (target) => target?.scrollIntoView({ block: "nearest", inline: "nearest" });

/** Draw anew. The focus goes to the element with the same `data-key`, or else stays in the same part of the page. */
export function keepingFocus(draw) {
  const old = document.activeElement;
  const part = old.parentElement?.closest("[id]");
  draw();
  if (old.isConnected) return;
  const buttons = [...(part?.querySelectorAll("button") ?? [])];
  (withKey(old.dataset.key) ?? buttons.at(-1) ?? $("rows")).focus({ preventScroll: true });
}

let released = Promise.resolve();

addEventListener("pointerdown", (event) => {
  if (!event.target.closest("button, td")) return;
  released = new Promise((resolve) => {
    for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, () => setTimeout(resolve), { once: true });
  });
});

/** A button that is drawn anew while it is held down would lose its click. */
export const pointerReleased = () => released;

let toastTimer;

export function toast(message, isBad = false) {
  Object.assign($("toast"), { textContent: message, hidden: false, className: isBad ? "bad" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), isBad ? 7000 : 3500);
}
