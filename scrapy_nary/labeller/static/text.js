// The shown page's text: what a click means, and where a value stands.

const BREAKS = /^(address|article|aside|blockquote|br|center|d[dlt]|div|form|h[1-6r]|li|[ou]l|p|pre|section|table)$/;
const WHOLE = /^(a|button)$/;

export const holderOf = (node) => (node.nodeType === Node.ELEMENT_NODE ? node : node.parentElement)?.closest("[data-nary]");

const isMark = (node) => node.localName === "nary-mark";
const isOwnText = (node) => node.nodeType === Node.TEXT_NODE || isMark(node);
const hasWords = (node) => /[\p{L}\p{N}]/u.test(node.textContent);
const isBreak = (node) => BREAKS.test(node.localName ?? "") || node.dataset?.naryAttribute;

function rangeOver(first, last) {
  const range = first.ownerDocument.createRange();
  range.setStartBefore(first);
  range.setEndAfter(last);
  return range;
}

function covers(node, x, y) {
  const inside = (box) => x >= box.left - 2 && x <= box.right + 2 && y >= box.top - 2 && y <= box.bottom + 2;
  return [...rangeOver(node, node).getClientRects()].some(inside);
}

/** The siblings on both sides of a node, as far as `belongs` holds. */
function runAround(node, belongs) {
  const run = [node];
  while (run[0].previousSibling && belongs(run[0].previousSibling)) run.unshift(run[0].previousSibling);
  while (run.at(-1).nextSibling && belongs(run.at(-1).nextSibling)) run.push(run.at(-1).nextSibling);
  return run;
}

/**
 * What a click takes: the element, or in mixed content the piece of its own text under the pointer.
 * Text on both sides of an inline element is a sentence, and is taken as one line.
 */
export function meantBy(event) {
  const holder = holderOf(event.target);
  if (!holder || /^(html|body)$/.test(holder.localName) && !ownTextAt(holder, event)) return null;
  const hit = !WHOLE.test(holder.localName) && ownTextAt(holder, event);
  if (hit && [...holder.children].some((child) => !isMark(child) && (isBreak(child) || hasWords(child)))) {
    const piece = runAround(hit, isOwnText);
    const line = runAround(hit, (node) => !isBreak(node));
    const isSentence = line.some((node) => isOwnText(node) && hasWords(node) && !piece.includes(node));
    const hasLabels = line.some((node) => !isOwnText(node) && hasWords(node) && /[:：]\s*$/.test(node.textContent));
    const run = isSentence && !hasLabels ? line : piece;
    const range = rangeOver(run[0], run.at(-1));
    return { holder, text: range.toString(), after: elementBefore(run[0]), box: range.getBoundingClientRect() };
  }
  return { holder, text: holder.dataset.naryAttribute ? holder.textContent : null, box: boxOf(holder) };
}

/** Bare text has no element of its own, so the one before it says where it is. */
function elementBefore(node) {
  while (isMark(node.parentNode)) node = node.parentNode;
  while (node && !node.dataset?.nary) node = node.previousSibling;
  return node?.dataset.naryAttribute ? null : node;
}

function ownTextAt(holder, event) {
  const isText = (node) => isOwnText(node) && node.textContent.trim();
  return [...holder.childNodes].find((node) => isText(node) && covers(node, event.clientX, event.clientY));
}

function boxOf(holder) {
  if (!holder.textContent.trim()) return holder.getBoundingClientRect();
  return rangeOver(holder.firstChild, holder.lastChild).getBoundingClientRect();
}

/** The text that the user has dragged over, if any. */
export function selectionIn(page) {
  const selection = page.getSelection();
  if (!selection.rangeCount || !selection.getRangeAt(0).toString().trim()) return null;
  const range = selection.getRangeAt(0);
  // A drag often ends just inside the next element, so go by the text nodes that it really covers.
  const covered = textNodes(range.commonAncestorContainer).filter((node) => {
    const start = node === range.startContainer ? range.startOffset : 0;
    const end = node === range.endContainer ? range.endOffset : node.length;
    return range.intersectsNode(node) && node.data.slice(start, end).trim();
  });
  const holder = covered.length && holderOf(rangeOver(covered[0], covered.at(-1)).commonAncestorContainer);
  if (!holder) return null;
  const isBare = covered.every((node) => holderOf(node) === holder) && holder.querySelector("[data-nary]");
  return { holder, text: range.toString(), after: isBare ? elementBefore(covered[0]) : null };
}

export function textNodes(root) {
  if (root.nodeType === Node.TEXT_NODE) return [root];
  const walker = root.ownerDocument.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) if (walker.currentNode.parentNode.localName !== "style") nodes.push(walker.currentNode);
  return nodes;
}

/** Wrap a value in <nary-mark> elements and give them. It is in the holder, or in the text beside it. */
export function wrap(holder, value) {
  const inside = wrapIn(textNodes(holder), value);
  if (inside.length) return inside;
  const line = runAround(holder, (node) => !isBreak(node) && node.localName !== holder.localName);
  const after = wrapIn(line.slice(line.indexOf(holder)).flatMap(textNodes), value);
  return after.length ? after : wrapIn(line.flatMap(textNodes), value);
}

function wrapIn(nodes, value) {
  const whole = nodes.map((node) => node.data).join("");
  const letters = [...whole.matchAll(/\S/g)].map((match) => match.index);
  const wanted = value.replace(/\s/g, "");
  const found = bestMatch(whole, letters, wanted);
  if (found < 0) return [];
  const [start, end] = [letters[found], letters[found + wanted.length - 1] + 1];
  const marks = [];
  let offset = 0;
  for (const node of nodes) {
    const [from, to] = [Math.max(start - offset, 0), Math.min(end - offset, node.length)];
    offset += node.length;
    if (from >= to || !node.data.slice(from, to).trim()) continue;
    const part = node.splitText(from);
    part.splitText(to - from);
    const mark = node.ownerDocument.createElement("nary-mark");
    part.replaceWith(mark);
    mark.append(part);
    marks.push(mark);
  }
  return marks;
}

/** The first place where the value is not part of a longer word, else the first place at all. */
function bestMatch(whole, letters, wanted) {
  const packed = whole.replace(/\s/g, "");
  const isWord = (index) => /[\p{L}\p{N}]/u.test(whole[index] ?? "");
  for (let at = packed.indexOf(wanted); wanted && at >= 0; at = packed.indexOf(wanted, at + 1)) {
    if (!isWord(letters[at] - 1) && !isWord(letters[at + wanted.length - 1] + 1)) return at;
  }
  return wanted ? packed.indexOf(wanted) : -1;
}
