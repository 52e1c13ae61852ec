// The keyboard's place in the shown page. It stands on a text or a picture, and Enter is a click there.

import { holderOf, textNodes } from "./text.js";

const TYPING_PAUSE_MS = 1000;
const STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity };

export class Cursor {
  #page;
  #index = null;
  #typed = "";
  #typedAt = 0;
  #searchStart = 0;

  constructor(page) {
    this.#page = page;
  }

  /** What can be picked, in page order. Highlights split texts, so it is listed anew, with the pieces joined. */
  #stops() {
    const stops = [];
    let last = null;
    for (const node of textNodes(this.#page.body ?? this.#page.documentElement)) {
      const piece = node.parentElement.closest("nary-mark") ?? node;
      if (last && piece.previousSibling === last.piece) Object.assign(last, { piece, text: last.text + node.data });
      else stops.push((last = { piece, text: node.data }));
      if (node.data.trim()) last.node ??= node;
    }
    const others = [...this.#page.querySelectorAll("img, input:not([type=hidden]), a, button")]
      .filter((it) => !it.textContent.trim() && !it.querySelector("img"))
      .map((node) => ({ node, text: node.alt || node.value || node.ariaLabel || node.title || "" }));
    return [...stops, ...others]
      .filter((stop) => stop.node && holderOf(stop.node) && (stop.box = boxOf(stop.node)))
      .sort((a, b) => (a.node.compareDocumentPosition(b.node) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1));
  }

  #at(stops) {
    this.#index ??= Math.max(stops.findIndex(({ box }) => box.top >= 0), 0);
    return Math.min(this.#index, stops.length - 1);
  }

  /** Whether the key is one that moves the cursor. */
  move(key) {
    if (!(key in STEPS) && key.length > 1 && !["ArrowUp", "ArrowDown"].includes(key)) return false;
    const stops = this.#stops();
    if (!stops.length) return true;
    const at = this.#at(stops);
    if (key.length === 1) this.#index = this.#find(stops, at, key);
    else if (key in STEPS) this.#index = Math.max(Math.min(at + STEPS[key], stops.length - 1), 0);
    else this.#index = nearest(stops, at, key === "ArrowDown" ? 1 : -1);
    if (key.length > 1) this.#typed = "";
    return true;
  }

  /** The next text that has what was typed. */
  #find(stops, at, letter) {
    const goesOn = this.#typed && Date.now() - this.#typedAt < TYPING_PAUSE_MS;
    [this.#typed, this.#typedAt] = [(goesOn ? this.#typed : "") + letter.toLowerCase(), Date.now()];
    if (!goesOn) this.#searchStart = at + 1;
    const order = stops.map((_, offset) => (this.#searchStart + offset) % stops.length);
    return order.find((index) => stops[index].text.toLowerCase().includes(this.#typed)) ?? at;
  }

  /** What a mouse event there would say. */
  point({ scroll = true } = {}) {
    const stops = this.#stops();
    const node = stops[this.#at(stops)]?.node;
    if (!node) return null;
    const target = node.nodeType === Node.TEXT_NODE ? node.parentElement : node;
    const isOutside = ({ top, bottom }) => top < 0 || bottom > this.#page.defaultView.innerHeight;
    if (scroll && isOutside(boxOf(node))) target.scrollIntoView({ block: "center", inline: "nearest" });
    if (scroll && isOutside(boxOf(node))) this.#page.defaultView.scrollBy(0, boxOf(node).top - 100);
    const { left, top, width, height } = boxOf(node);
    return { target, clientX: left + width / 2, clientY: top + height / 2 };
  }
}

function boxOf(node) {
  const range = node.ownerDocument.createRange();
  range.selectNode(node);
  return [...range.getClientRects()].find((box) => box.width > 1 && box.height > 1);
}

/** The stop that is closest above (-1) or below (1). */
function nearest(stops, at, direction) {
  const here = stops[at].box;
  let [best, least] = [at, Infinity];
  for (const [index, { box }] of stops.entries()) {
    const gap = direction > 0 ? box.top - here.bottom : here.top - box.bottom;
    const distance = gap + 2 * Math.max(box.left - here.right, here.left - box.right, 0);
    if (gap > -here.height / 3 && index !== at && distance < least) [best, least] = [index, distance];
  }
  return best;
}
