// Making elements and wording numbers. Text enters the page only as text nodes and attributes.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child !== null) made.append(child);
  return made;
}

function withStyle(made, properties) {
  for (const [name, value] of Object.entries(properties)) made.style.setProperty(name, value);
  return made;
}

const fraction = (part, whole) => (whole ? part / whole : 0);
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const countText = (count) => (count < 1e4 ? String(count) : compact.format(count));
const plural = (count, noun) => (count === 1 ? noun : `${noun}s`);

function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return share < 1 && share >= 0.9995 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

const callsText = (calls) => `${countText(calls)} ${plural(calls, "call")}`;
const span = (className, ...children) => element("span", { className }, ...children);

// In a new tab it opens only the function. Here, it keeps the zoom, the search and the rest.
function functionLink(fn, className, line, ...children) {
  const choice = choiceOf(fn, line);
  const link = element("a", { href: address.textOf(choice), className, title: fn.name, fn }, ...children);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    address.go(choice);
  });
  return link;
}

// A long name wraps after a scope or a bracket.
const breakable = (text) => text.split(/(?<=::|[<(])(?![>)])/).flatMap((part) => [part, element("wbr")]);

function nameLink(fn, destination = fn) {
  const label = labels.of(fn), cut = fn.invokerName ? 0 : labels.scopeEnds(label).at(-1) ?? 0;
  const link = functionLink(destination, fn.isLibrary && destination === fn ? "name library" : "name", undefined,
                            span("scope", ...breakable(label.slice(0, cut))), ...breakable(label.slice(cut)));
  return Object.assign(link, { title: fn.name });
}

const placeLink = ({ fn, line, text }) =>
  functionLink(fn, "place", line, text ? `${text} in ` : "", span("name", labels.of(fn)));

function meter(tag, share, text) {
  return withStyle(element(tag, { className: "number meter" }, text), { "--fill": `${100 * share}%` });
}

// A list is one stop for the Tab key; the arrow keys move within it.
function withoutTabStops(row) {
  for (const control of row.querySelectorAll("a, button")) control.tabIndex = -1;
  return row;
}

// The first few items, and a button that brings more.
function firstOf(items, count, make, wordsFor) {
  const BATCH = 100, rest = items.slice(count);
  const button = element("button", { className: "more" }, wordsFor(rest.length));
  button.addEventListener("click", () => {
    const more = span("", ...firstOf(rest, BATCH, make, wordsFor));
    button.replaceWith(button.tabIndex < 0 ? withoutTabStops(more) : more);
    more.querySelector("a")?.focus({ preventScroll: true });
  });
  return [...items.slice(0, count).map(make), rest.length ? button : null];
}

// A list of any length, whose rows are made as they are scrolled to.
function lazyList(scroller, container, makeRow) {
  const BATCH = 100;
  let items = [];
  const extend = () => {
    const shown = container.childElementCount;
    container.append(...items.slice(shown, shown + BATCH).map((item) => withoutTabStops(makeRow(item))));
  };
  scroller.extendTo = (top) => {
    while (!scroller.hidden && container.childElementCount < items.length &&
           top + 2 * scroller.clientHeight > scroller.scrollHeight) extend();
  };
  scroller.addEventListener("scroll", () => scroller.extendTo(scroller.scrollTop));
  return (newItems) => {
    items = newItems;
    container.replaceChildren();
    scroller.scrollTop = 0;
    extend();
  };
}
