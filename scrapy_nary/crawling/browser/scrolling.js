// Scrolls the frame, and each panel in it, a screen at a time.
function openScrolling(page) {
  const STRIDE = 0.8, SMALLEST_PANEL = 40, PARKED = -2000, MOST_SWEEPS = 50, TURNS_A_ROUND = 10;
  const hash = (text, start = 0) => {
    for (let at = 0; at < text.length; at++) start = Math.imul(start ^ text.charCodeAt(at), 0x9e3779b1) ^ (start >>> 15);
    return start;
  };
  const move = (element, place) => element.scrollTo({ ...place, behavior: "instant" });
  const screenOf = element => Math.min(element.clientHeight, visualViewport.height);
  let root, panels, wide, current, walks, news, advanced, longest, wheel;

  // Note the node's box within what scrolls, its `rows` that show anything, and hashes of its `content`, and
  // of that content with its places.
  function measure(node, x, y, scroller) {
    const { element, tag } = node, box = element.getBoundingClientRect();
    const isTall = element.scrollHeight > element.clientHeight + 1 && element.clientHeight >= SMALLEST_PANEL;
    const isWide = element.scrollWidth > element.clientWidth + 1;
    const isOwn = (isTall || isWide) && tag !== "html" && element !== document.scrollingElement;
    const style = isOwn ? getComputedStyle(element) : {};
    const isClipped = style.overflowY === "hidden" && element.scrollHeight > 1.5 * element.clientHeight;
    const isPanel = isTall && (isClipped || /auto|scroll/.test(style.overflowY));
    const isStrip = isWide && /auto|scroll/.test(style.overflowX);
    if (isPanel) panels.push(element);
    if (isStrip && !wide.has(scroller = isPanel ? element : scroller)) wide.set(scroller, element);
    const inner = [isStrip ? element.scrollLeft - box.left : x, isPanel ? element.scrollTop - box.top : y];
    const children = node.parts.filter(it => it.element && tag !== "svg" && tag !== "select" && tag !== "head");
    children.forEach(it => measure(it, ...inner, isPanel ? element : scroller));
    const isParked = it => it.bottom < PARKED && it.scroller.scrollTop >= 0 && it.element.style?.transform;
    node.rows = children.filter(it => it.content !== undefined && !isParked(it));
    if (node.rows.length > 1 && [node.rows[0], node.rows.at(-1)].some(isPlaced)) {
      node.rows.sort((a, b) => Math.round(a.top - b.top) || a.left - b.left);
    }
    Object.assign(node, { scroller, top: box.top + y, bottom: box.bottom + y, left: box.left + x, right: box.right + x });
    (isPanel || isStrip ? [] : node.rows).forEach((it, at) => {
      const isFirst = !at && !box.width && !box.height;
      for (const side of ["top", "left"]) node[side] = isFirst ? it[side] : Math.min(node[side], it[side]);
      for (const side of ["bottom", "right"]) node[side] = isFirst ? it[side] : Math.max(node[side], it[side]);
    });
    node.size = node.rows.length * (node.right - node.left);
    if (node.size > (longest?.size ?? 0) && isStack(node.rows)) longest = node;
    const own = node.text + (element.getAttribute(tag === "a" ? "href" : "src") ?? "");
    const isShown = own && (box.width || box.height) && element.checkVisibility({ visibilityProperty: true });
    node.kind = `${tag} ${element.classList[0]?.replace(/\d+|odd|even/gi, "") ?? ""}`;
    if (isShown || node.rows.length) {
      node.content = node.rows.reduce((sum, it) => hash(` ${it.content}`, sum), hash(own));
      node.shape = node.rows.reduce((sum, it) => hash(` ${it.shape} ${it.top}`, sum), hash(own));
    }
  }

  // Whether its place on the screen may differ from its place among its siblings.
  function isPlaced({ element }) {
    const { position, transform, translate, order } = getComputedStyle(element);
    return position === "absolute" || transform !== "none" || translate !== "none" || order !== "0";
  }

  function read() {
    if (root && !page.hasChanged()) return root;
    const copy = page.copy(), whole = document.scrollingElement ?? document.documentElement;
    [panels, wide, longest] = [[whole], new Map(), null];
    measure(copy, whole.scrollLeft, whole.scrollTop, whole);
    const joined = joinCopies(root, copy, advanced);
    news.added += joined.added;
    news.hasGrown ||= joined.added > 0;
    news.hasGap ||= joined.hasGap;
    news.grown.push(...joined.grown);
    return root = joined.root;
  }

  function go(element, place) {
    const [left, top] = [element.scrollLeft, element.scrollTop];
    move(element, place);
    const hasMoved = Math.abs(element.scrollLeft - left) + Math.abs(element.scrollTop - top) >= 1;
    if (hasMoved) [advanced, news.isSweeping] = [element.scrollTop > top && element, "left" in place];
    return hasMoved;
  }

  // Make one move in this panel. False at its end.
  function advance(panel, mostRounds) {
    const strip = wide.get(panel), screen = screenOf(panel), { scrollTop, scrollHeight, clientHeight } = panel;
    const sweep = () => ({ side: strip?.scrollLeft > 0 ? -1 : 1, sweeps: 0 });
    if (!walks.has(panel)) walks.set(panel, { height: scrollHeight, rounds: 0, idle: 0, ...sweep() });
    const walk = walks.get(panel), { back, isAtEnd, lastHeight } = walk;
    if (news.added && panel === current) walk.idle = 0;
    if (walk.rounds >= mostRounds || walk.idle > 10 + 3 * scrollHeight / screen) return false;
    const left = strip && strip.scrollLeft + walk.side * STRIDE * strip.clientWidth;
    if (strip && walk.sweeps++ < MOST_SWEEPS && go(strip, { left })) return true;
    Object.assign(walk, { back: undefined, lastHeight: scrollHeight, sweeps: MOST_SWEEPS, isAtEnd: true });
    const goesBack = back < scrollTop && scrollHeight > lastHeight;
    if (!go(panel, { top: goesBack ? back : scrollTop + STRIDE * screen })) return false;
    if (news.hasColumns) Object.assign(walk, sweep());  // A grid that holds only the columns near the screen.
    const hasPassedEnd = scrollTop + clientHeight >= walk.height - 1 && scrollHeight > walk.height;
    if (goesBack || hasPassedEnd || (isAtEnd && news.added)) {
      walk.height = scrollHeight;
      news.isEndless ||= ++walk.rounds >= mostRounds;
    }
    walk.isAtEnd = panel.scrollTop + clientHeight >= scrollHeight - 1;
    walk.idle++;
    return true;
  }

  // A list may do its own scrolling. True if the wheel's last turn has moved it.
  function turnWheel(mostRounds) {
    const { top } = longest?.rows[0] ?? {}, hasMoved = wheel.top !== undefined && (news.added || top !== wheel.top);
    if (hasMoved && ++wheel.turns >= TURNS_A_ROUND * mostRounds) news.isEndless = true;
    if (!longest || news.isEndless) return false;
    const height = longest.rows.at(-1).bottom - top, stride = Math.min(height, screenOf(longest.scroller)) / 3;
    wheel.idle = news.added ? 0 : wheel.idle + 1;
    if (wheel.idle > 10 + 4 * height / stride) return false;  // It only bounces at its end.
    wheel.top = top;
    turn(stride);
    return hasMoved;
  }

  const turn = deltaY => longest?.rows[0].element.dispatchEvent(
    new WheelEvent("wheel", { deltaY, bubbles: true, cancelable: true, composed: true }));

  const forget = () => { page.remembered = root = null; };
  return {
    forget,
    start(isFromTop) {
      [root, current, walks, advanced, news] = [null, null, new WeakMap(), null, { added: 0, grown: [] }];
      page.begin();
      read();
      if (isFromTop) panels.forEach(it => move(it, { top: -it.scrollHeight }));
      if (isFromTop && wheel?.turns) turn(-1e7);
      wide.forEach(it => move(it, { left: 0 }));
      [root, page.remembered, wheel] = [null, read, { turns: 0, idle: 0 }];
    },

    // Take in what the last move has brought, and make the next.
    step(mostRounds) {
      if (!page.remembered) this.start(true);  // The frame is new, or has gone to another page.
      read();
      news.hasColumns ||= news.isSweeping && news.added > 0;
      // What loads more may have stayed in view, or been passed. It must come into view anew.
      for (const rows of news.grown.splice(0)) {
        const { scroller, top } = rows[0], walk = walks.get(scroller);
        const isPassed = rows.at(-1).bottom < scroller.scrollTop + screenOf(scroller);
        if (walk && isPassed) walk.back = top - screenOf(scroller);
      }
      page.begin();
      const at = Math.max(0, panels.indexOf(current));
      const next = [...panels.slice(at), ...panels.slice(0, at)].find(it => advance(it, mostRounds));
      if (next && next !== current && next !== panels[0]) {
        next.scrollIntoView({ block: "nearest", behavior: "instant" });
      }
      if (next) wheel.top = undefined;
      const hasMoved = !!(next || turnWheel(mostRounds));
      [current, news.added] = [next, 0];
      return { hasMoved, hasGrown: !!news.hasGrown, hasGap: !!news.hasGap, isEndless: !!news.isEndless };
    },
  };
}
