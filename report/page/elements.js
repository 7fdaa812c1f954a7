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

const ofSamples = (samples) => percent(fraction(samples, summary.samples));

// The address holds the chosen function and line, so links and the back button work.
const addressOf = (fn, line) => `#${fn.number}${line === undefined ? "" : `:${line}`}`;

function functionLink(fn, className, text, line = undefined) {
  return element("a", { href: addressOf(fn, line), className, title: fn.name }, text);
}

// Where room is short, the scope gives way.
function nameLink(fn, suffix = "", line = undefined) {
  const cut = fn.brief.lastIndexOf("::"), link = functionLink(fn, "name scoped", null, line);
  const scope = cut < 0 ? "" : fn.brief.slice(0, cut);
  link.append(element("span", { className: "scope" }, scope),
              element("span", {}, fn.brief.slice(scope.length) + suffix));
  return link;
}

function meter(tag, share, text) {
  return withStyle(element(tag, { className: "number meter" }, text), { "--fill": `${100 * share}%` });
}

// A list of any length, whose rows are made as they are scrolled to.
function lazyList(scroller, container, makeRow) {
  const BATCH = 100;
  let items = [];
  const extend = () => {
    const shown = container.childElementCount;
    container.append(...items.slice(shown, shown + BATCH).map(makeRow));
  };
  scroller.addEventListener("scroll", () => {
    if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) extend();
  });
  return (newItems) => {
    items = newItems;
    container.replaceChildren();
    scroller.scrollTop = 0;
    extend();
  };
}
