// The flame graph: each function, and below it those inlined into it, as wide as their samples.

const flame = (() => {
  const ROW_HEIGHT = 20, LEAST_WIDTH = 3, LEAST_LABEL_WIDTH = 32, LETTER_WIDTH = 6.7;
  const PADDING = 16, PAGE_SIZE = 100;
  const HINT = "Each function, and below it what was inlined into it. Library code is blue. Click to zoom.";
  const graph = byId("flame"), status = byId("flame-status"), contentOf = new WeakMap();
  // With `first`, the zoom shows one page of the node's children, from that one on.
  let zoom = { node: tree }, chosen = null, matches = null, restingStatus = HINT;
  let boxes, rows, drawnWidth;

  const totalOf = (nodes) => sum(nodes, (node) => node.total);

  // By falling total. All copies of a function share one box, so that names make a path.
  const childrenOf = (parent) => (parent.children ??= [...groupBy(parent.inlinees, (node) => node.fn)]
    .map(([fn, same]) => ({ fn, parent, total: totalOf(same), inlinees: same.flatMap((node) => node.inlinees) }))
    .sort((a, b) => b.total - a.total));

  // In the address, a zoom is the path to its node, and then `first` if it has that.
  const pathOf = (node) => (node.parent ? [...pathOf(node.parent), idOf(node.fn)] : []);
  const zoomText = ({ node, first }) => pathOf(node).join("-") + (first === undefined ? "" : `*${first}`);

  // Of a path from another recording, it follows as much as this tree has.
  function readZoom(text) {
    const [path, first] = text.split("*");
    let node = tree;
    for (const id of path ? path.split("-") : []) {
      const child = childrenOf(node).find(({ fn }) => idOf(fn) === id);
      if (!child) return { node };
      node = child;
    }
    return Object.hasOwn(childrenOf(node), Number(first)) ? { node, first: Number(first) } : { node };
  }

  function addBox(content, place, label) {
    const { left, width, row } = place;
    const box = element("button", { className: "box", tabIndex: -1 }, width >= LEAST_LABEL_WIDTH ? label : null);
    contentOf.set(box, { ...content, ...place });
    boxes.append(withStyle(box, { left: `${left}px`, width: `${width}px`, top: `${row * ROW_HEIGHT}px` }));
    rows = Math.max(rows, row + 1);
    return box;
  }

  // Outer scopes give way first.
  function labelWithin(fn, width) {
    const label = labels.of(fn), starts = [0, ...labels.scopeEnds(label)];
    return label.slice(starts.find((from) => (label.length - from + 1) * LETTER_WIDTH <= width) ?? starts.at(-1));
  }

  function addNode(node, place) {
    const box = addBox({ node }, place, node.fn ? labelWithin(node.fn, place.width) : "All counts");
    const hash = hashOf(node.fn?.symbol ?? "");
    box.classList.toggle("above", !node.fn);
    box.classList.toggle("library", Boolean(node.fn?.isLibrary));
    box.classList.toggle("found", Boolean(node.fn && matches?.(node.fn)));
    return withStyle(box, { "--hue": 14 + (hash % 34), "--light": `${66 + ((hash >>> 8) % 12)}%` });
  }

  function addRest(node, first, place) {
    const count = childrenOf(node).length - first;
    if (count > 0 && place.width >= LEAST_WIDTH)
      addBox({ node, first }, place, `${count.toLocaleString("en")} more`).classList.add("rest");
  }

  // Children that are too narrow to draw share one box, which zooms in on them.
  function addChildren(node, place, first = undefined) {
    const isPage = first !== undefined, start = first ?? 0;
    const children = isPage ? childrenOf(node).slice(first, first + PAGE_SIZE) : childrenOf(node);
    const hasNextPage = isPage && first + PAGE_SIZE < childrenOf(node).length;
    const width = place.width * (hasNextPage ? 0.9 : 1), all = totalOf(children);
    const scale = width / (isPage ? all : Math.max(all, node.total)), row = place.row + 1;
    let { left } = place, drawn = 0;
    for (const child of children) {
      const at = { left, width: child.total * scale, row };
      if (at.width < LEAST_WIDTH) break;
      addNode(child, at);
      addChildren(child, at);
      left += at.width;
      drawn++;
    }
    addRest(node, start + drawn, { left, width: place.left + (isPage ? place.width : all * scale) - left, row });
  }

  function markChosen() {
    for (const box of graph.children) {
      const { node, first } = contentOf.get(box);
      box.classList.toggle("chosen", first === undefined && node.fn !== null && node.fn === chosen);
    }
  }

  function draw() {
    boxes = document.createDocumentFragment();
    rows = 0;
    drawnWidth = graph.clientWidth;
    const place = { left: 0, width: drawnWidth, row: 0 };
    const addPath = (node) => {
      if (node.parent) {
        addPath(node.parent).classList.add("above");
        place.row++;
      }
      return addNode(node, place);
    };
    const zoomed = addPath(zoom.node), hadFocus = graph.contains(document.activeElement);
    addChildren(zoom.node, place, zoom.first);
    graph.style.height = `${rows * ROW_HEIGHT}px`;
    graph.replaceChildren(boxes);
    if (hadFocus) zoomed.focus({ preventScroll: true });
    graph.classList.toggle("searching", matches !== null);
    byId("flame-reset").hidden = zoom.node === tree && zoom.first === undefined;
    status.textContent = restingStatus;
    markChosen();
  }

  function describe({ node, first }) {
    if (first !== undefined)
      return `${ofSamples(totalOf(childrenOf(node).slice(first)))} in functions too small to draw`;
    return `${ofSamples(node.total)}  ${node.fn?.name ?? "All counts"}`;
  }

  // The nearest box in the arrow's direction, or else the first.
  function neighbourOf(box, key) {
    const from = contentOf.get(box), all = [...graph.children];
    if (!from) return all[0];
    const rowStep = { ArrowUp: -1, ArrowDown: 1 }[key] ?? 0, slack = 0.01;
    const inRow = all.filter((next) => contentOf.get(next).row === from.row + rowStep);
    if (!rowStep) return inRow[inRow.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
    return inRow.find((next) => {
      const { left, width } = contentOf.get(next);
      return left + width > from.left + slack && left + slack < from.left + from.width;
    });
  }

  function foundSamples(node) {
    return node.fn && matches(node.fn) ? node.total : sum(node.inlinees, foundSamples);
  }

  for (const type of ["mouseover", "focusin"])
    graph.addEventListener(type, ({ target }) => {
      if (contentOf.has(target)) status.textContent = target.title = describe(contentOf.get(target));
    });
  graph.addEventListener("mouseout", () => (status.textContent = restingStatus));
  graph.addEventListener("click", ({ target }) => {
    const content = contentOf.get(target);
    if (!content) return;
    address.go({ zoom: zoomText(content), ...(content.node.fn && choiceOf(content.node.fn)) });
  });
  byId("flame-scroll").addEventListener("keydown", (event) => {
    if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
    event.preventDefault();
    neighbourOf(event.target, event.key)?.focus();
  });
  byId("flame-reset").addEventListener("click", () => address.go({ zoom: "" }));
  new ResizeObserver(() => graph.clientWidth !== drawnWidth && draw()).observe(graph);

  // The pane keeps its first height, so that zooming moves nothing below it.
  draw();
  withStyle(byId("flame-scroll"), { "--height": `${Math.max(rows, 6) * ROW_HEIGHT + PADDING}px` });

  return {
    zoom: onChange((text) => {
      zoom = readZoom(text);
      draw();
      byId("flame-scroll").scrollTop = 0;
    }),
    choose(fn) {
      chosen = fn;
      markChosen();
    },
    search(test) {
      matches = test;
      restingStatus = test ? `${ofSamples(foundSamples(tree))} of the counts match` : HINT;
      draw();
    },
  };
})();
