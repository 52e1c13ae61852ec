// A virtual list holds only the rows near the screen. This joins the copies of a page taken while it scrolls.
const SLACK = 2, SMALLEST_GAP = 40;

// Whether these are different records of one kind, one below another.
function isStack(rows) {
  const isNext = (it, at) => !at || (it.kind === rows[0].kind && it.top >= rows[at - 1].bottom - SLACK);
  return rows.length > 2 && rows.every(isNext) && new Set(rows.map(it => it.content)).size > rows.length / 2;
}

// Rows are told apart by their content and by their place in what scrolls, never by their elements, which a
// list may use again. So equal rows at two places are two rows.
// `advanced` is the panel that the last move took down, if it did that.
function joinCopies(before, after, advanced) {
  const news = { added: 0, hasGap: false, grown: [] };
  const isNear = (a, b) => Math.abs(a.top - b.top) <= SLACK && Math.abs(a.left - b.left) <= SLACK;
  const shared = (old, it, [x, y]) =>
    Math.max(0, Math.min(old.bottom + y, it.bottom) - Math.max(old.top + y, it.top) - SLACK) *
    Math.max(0, Math.min(old.right + x, it.right) - Math.max(old.left + x, it.left) - SLACK);
  const median = numbers => numbers.sort((a, b) => a - b)[numbers.length >> 1] ?? 0;
  const group = (items, keyOf) => {
    const groups = new Map();
    items.forEach((it, at) => groups.get(keyOf(it, at))?.push(at) ?? groups.set(keyOf(it, at), [at]));
    return groups;
  };

  // For each row, its index among the old ones. Each round looks only between the matches so far.
  function match(olds, rows) {
    const found = rows.map(() => undefined), taken = new Set(), byContent = group(olds, it => it.content);
    const round = (choose, isOrdered = true) => {
      const limits = [];
      for (let at = rows.length, next = olds.length; at--;) limits[at] = next = found[at] ?? next;
      let last = -1;
      rows.forEach((row, at) => {
        const isFree = it => !taken.has(it) && (!isOrdered || (last < it && it < limits[at]));
        found[at] ??= choose(row, isFree, last, limits[at]);
        if (found[at] !== undefined) taken.add(last = found[at]);
      });
    };
    const alike = row => byContent.get(row.content) ?? [];
    round((row, isFree) => alike(row).find(it => isFree(it) && isNear(olds[it], row)), false);
    round((row, isFree) => alike(row).find(it => isFree(it) && !olds[it].hasLeft));  // The list has shifted.
    const shift = ["left", "top"].map(side =>
      median(rows.flatMap((row, at) => found[at] === undefined ? [] : row[side] - olds[found[at]][side])));
    const shown = taken.size || rows[0]?.scroller !== advanced ? [] : olds.filter(it => !it.hasLeft);
    const isSwapped = isStack(shown) && isStack(rows) && !areUpdated(shown, rows);
    if (!isSwapped) round((row, isFree, last, limit) => {  // What has changed in its place.
      let best, most = 0;
      for (let it = last + 1; it < limit; it++) {
        const area = isFree(it) && olds[it].tag === row.tag ? shared(olds[it], row, shift) : 0;
        if (area > most) [best, most] = [it, area];
      }
      return best;
    });
    return { found, taken, shift, isSwapped };
  }

  // Whether these go on from some old row with its values. Every row of a list may have a clock or a live price.
  function areUpdated(olds, rows) {
    const values = it => it.rows.length ? it.rows.flatMap(values) : [it.content];
    const known = group(olds.flatMap(values), it => it), own = group(rows.flatMap(values), it => it);
    const isOwn = value => known.get(value)?.length === 1 && own.get(value).length === 1;
    const isPair = (row, at) => olds[at] && values(row).some(it => isOwn(it) && values(olds[at]).includes(it));
    const start = olds.findIndex(it => values(it).some(value => values(rows[0]).includes(value) && isOwn(value)));
    olds = start < 0 ? [] : olds.slice(start);
    return olds.length > 0 && 2 * rows.filter(isPair).length > Math.min(olds.length, rows.length);
  }

  function join(old, node) {
    if (old.shape === node.shape && !old.remembers) return node;
    const olds = old.rows, rows = node.rows, { found, taken, shift, isSwapped } = match(olds, rows);
    const fresh = rows.filter((_, at) => found[at] === undefined), kinds = group(olds, it => it.kind);
    const isTall = it => it.bottom - it.top > it.scroller.clientHeight / 2;
    const lastTaken = found.reduce((most, it) => Math.max(most, it ?? -1), -1);
    const stays = (it, at) => {
      if (it.hasLeft) return true;
      if (!isSwapped && rows.some(row => shared(it, row, shift))) return false;
      if (it.remembers) return true;
      const isRow = kinds.get(it.kind).length > 1 || fresh.some(row => row.kind === it.kind) || isTall(it);
      const isPlaceholder = taken.size && at > lastTaken && it.scroller === advanced;
      return isRow && !isPlaceholder && !node.text && (taken.size || isTall(old) || isStack(olds));
    };
    // New rows follow the match before them. With none, they go before the next match, or by their place.
    const below = fresh.length && !isSwapped ? olds.findIndex(it => it.top >= fresh[0].bottom) : -1;
    let place = found.find(it => it !== undefined) ?? (below < 0 ? olds.length : below);
    const slots = [...olds.map((it, at) => taken.has(at) || !stays(it, at) ? [] : [{ ...it, hasLeft: true }]), []];
    const dropped = olds.filter((_, at) => !taken.has(at) && !slots[at].length).length;
    const ahead = slots.map(() => []), joined = new Map();
    rows.forEach((row, at) => {
      if (found[at] === undefined) return ahead[place].push(row);
      joined.set(row, slots[found[at]][0] = join(olds[found[at]], row));
      place = found[at] + 1;
    });
    const all = slots.flatMap((it, at) => [...ahead[at], ...it]), left = all.filter(it => it.hasLeft);
    const more = fresh.filter(it => kinds.has(it.kind));
    news.added += Math.max(0, fresh.length - dropped);
    if (more.length > dropped && !left.length) news.grown.push(more);
    if (left.length && more.length && !taken.size && below < 0) {
      const last = left.at(-1), gap = more[0].top - left.reduce((most, it) => Math.max(most, it.bottom), 0);
      news.hasGap ||= gap >= Math.min(SMALLEST_GAP, last.bottom - last.top) && more[0].kind === last.kind;
    }
    // Equal rows that have become different ones were placeholders. So were any like them that have left.
    for (const [content, places] of group(rows, (_, at) => olds[found[at]]?.content)) {
      const values = new Set([content, ...places.map(at => rows[at].content)]);
      news.hasGap ||= values.size > 2 && left.some(it => it.content === content);
    }
    const remembers = all.some(it => it.hasLeft || it.remembers);
    if (!left.length) return { ...node, remembers, rows: all, parts: node.parts.map(it => joined.get(it) ?? it) };
    // Blank elements like the rows only keep their room.
    const tags = new Set(left.map(it => it.tag)), first = node.parts.findIndex(it => it.content !== undefined);
    const others = parts => parts.filter(it => it.content === undefined && !tags.has(it.tag));
    const parts = [...others(node.parts.slice(0, first + 1)), ...all, ...others(node.parts.slice(first + 1))];
    return { ...node, remembers, rows: all, parts };
  }

  return { root: before ? join(before, after) : after, ...news };
}
