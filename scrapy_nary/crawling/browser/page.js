// Runs in each frame before its own scripts: reads what the frame shows, and tells when it has come to rest.
function openPage() {
  const VOID = /^(area|base|br|col|embed|frame|hr|img|input|link|meta|param|source|track|wbr)$/;
  const RAW = /^(script|style|xmp|iframe|noembed|noframes|noscript)$/;
  const ADDRESS = /^(href|src|action|formaction|poster|data-src)$/;
  const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;" };
  const CALM_MS = 40, RESTLESS_MS = 300, LONGEST_CHAIN = 4;
  const escape = text => text.replace(/[&<>"\r]/g, it => ESCAPES[it]);
  const now = performance.now.bind(performance);

  // A list may wait before it draws or loads. So note the timers that each of our actions has led to.
  const later = setTimeout.bind(window), cancel = clearTimeout.bind(window), timers = new Map();
  const sleep = ms => new Promise(done => later(done, ms));
  let action = 0, running = null;
  window.setTimeout = (run, delay, ...values) => {
    if (typeof run !== "function") return later(run, delay);
    const timer = { delay: +delay || 0, action: running?.action ?? action, depth: (running?.depth ?? 0) + 1 };
    const id = later(() => {
      timers.delete(id);
      running = timer;
      queueMicrotask(async () => { await await 0; running = null; });  // After what awaits the timer.
      run.apply(window, values);
    }, delay);
    if (timer.action && timer.depth <= LONGEST_CHAIN) timers.set(id, timer);
    return id;
  };
  window.clearTimeout = id => { timers.delete(id); cancel(id); };

  let changedAt = 0, readAt = -1, hasWokenFrames = false;
  const observer = new MutationObserver(() => { changedAt = now(); });
  const watch = root =>
    observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });

  const roots = new WeakMap(), { attachShadow } = Element.prototype;  // A closed one can be had only as it is made.
  Element.prototype.attachShadow = function (options) {
    return roots.set(this, attachShadow.call(this, options)).get(this);
  };

  // The nodes as they are drawn: a host has those of its shadow root, and a slot gives way to its own.
  function nodesOf(element) {
    const root = element.shadowRoot ?? roots.get(element);
    if (root) watch(root);
    const data = root ? element.querySelectorAll(":scope > script") : [];
    return [...(root ?? element).childNodes, ...data].flatMap(it =>
      it.localName === "slot" && it.getRootNode().host ? it.assignedNodes({ flatten: true })
        : root && it.localName === "style" ? [] : it);
  }

  // A copy of an element, which outlasts changes to it. Its `parts` are such copies, and pieces of HTML.
  function copy(element) {
    const tag = element.localName, node = { element, tag, start: `<${tag}`, parts: [], text: "" };
    for (const { name, value } of Reflect.get(Element.prototype, "attributes", element)) {  // A form's field may hide it.
      const isRelative = window !== top && ADDRESS.test(name) && !/^(#|$)/.test(value);
      const whole = isRelative && URL.canParse(value, document.baseURI) && new URL(value, document.baseURI);
      node.start += ` ${name}="${escape(whole ? whole.href : value)}"`;
    }
    if (RAW.test(tag) || tag === "template") node.parts.push(element.innerHTML);
    else for (const it of nodesOf(element)) {
      if (it.nodeType === Node.ELEMENT_NODE) node.parts.push(copy(it));
      else if (it.nodeType === Node.COMMENT_NODE) node.parts.push(`<!--${it.data}-->`);
      else { node.parts.push(escape(it.data)); node.text += it.data.trim(); }
    }
    if (element.loading === "lazy" && tag === "iframe") [element.loading, hasWokenFrames] = ["eager", true];
    return node;
  }

  const page = {
    remembered: null,  // While it is scrolled: gives a copy of the page with the rows that have left it.
    elements: [],  // Those that the last `html` has numbered.
    begin() { action++; },
    hasChanged: () => changedAt >= readAt,
    copy() {
      watch(document);
      readAt = now();
      return copy(document.documentElement);
    },

    // True if there were any that waited to be scrolled to.
    loadFrames() {
      hasWokenFrames = false;
      if (document.documentElement) copy(document.documentElement);
      return hasWokenFrames;
    },

    // Until the timers of the last action, or with `isPatient` of any, have run, and the page is calm.
    async rest([longestMs, isPatient]) {
      const drawn = async () => { for (let frames = 3; frames--;) await new Promise(requestAnimationFrame); };
      await Promise.race([drawn(), sleep(window === top ? 5000 : 500)]);  // A frame out of sight is not drawn.
      const began = now(), isDue = it => it.delay <= longestMs && (isPatient || it.action === action);
      const isRestless = () => now() - changedAt < CALM_MS && now() - began < RESTLESS_MS;
      while (now() - began < longestMs && (isRestless() || [...timers.values()].some(isDue))) await sleep(10);
    },

    // Pieces of HTML, and between them the number of each frame. With a `mark`, each element has its number.
    html(mark) {
      const pieces = [""], add = text => { pieces[pieces.length - 1] += text; };
      page.elements = [];
      function write(node) {
        if (typeof node === "string") return add(node);
        const number = page.elements.push(node.element) - 1;
        add(mark ? `${node.start} nary-mark="${mark}${number}">` : `${node.start}>`);
        node.parts.forEach(write);
        if (!VOID.test(node.tag)) add(`</${node.tag}>`);
        if (/^i?frame$/.test(node.tag) && node.element.offsetHeight > 1) pieces.push(number, "");
      }
      const root = !document.documentElement ? "" : page.remembered && !mark ? page.remembered() : page.copy();
      const body = root.parts?.find(it => it.element === document.body);
      if (window === top && document.doctype) add(new XMLSerializer().serializeToString(document.doctype));
      (window === top ? [root] : body?.parts ?? []).forEach(write);
      return pieces;
    },
  };
  return page;
}
