// What surrounds the panes of both pages: the header, the advice, the search and the keys.

const fact = (figure, words, title = "") => element("li", { title }, element("b", {}, figure), ` ${words}`);

function drawHeader(title, facts) {
  document.title = `${title} \u2013 sprofd`;
  byId("title").textContent = title;
  byId("facts").append(...facts.filter(Boolean));
  byId("advice").append(...summary.advice.map(([isWarning, text, command]) =>
    element("li", { className: isWarning ? "warn" : "" }, element("b", {}, isWarning ? "Note" : "Next"),
            ` ${text} `, command && element("code", {}, command))));
}

// A test of functions, or null. A name matches if it has all the words, in any letter case. The
// parts of names that labels leave out count only if no label matches.
function matcherOf(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return null;
  const hasWords = (text) => words.every((word) => text.includes(word));
  let found = functions.map((fn) => hasWords(fn.lowerLabel ??= `${labels.of(fn)} ${fn.brief}`.toLowerCase()));
  if (!found.includes(true)) found = functions.map((fn) => hasWords(`${fn.name} ${fn.symbol}`.toLowerCase()));
  return (fn) => found[fn.number];
}

// Calls `draw` with a value only when that differs from the last.
function onChange(draw) {
  let last = {};
  return (value) => value !== last && draw((last = value));
}

const controlsOf = (list) => [...list.querySelectorAll("[tabindex='-1']")];
const shownList = () => document.querySelector(".list:not([hidden])");

function moveInList(list, event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  const controls = controlsOf(list), at = controls.indexOf(event.target);
  const start = controls.find((control) => control === list.lastFocused) ?? controls[0];
  (at < 0 ? start : controls[at + step])?.focus();
  list.lastFocused = document.activeElement;
  event.preventDefault();
}

function followSearchKey(event) {
  const [first] = controlsOf(shownList());
  if (event.key === "Enter") first?.click();
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  first?.focus();
  event.preventDefault();
}

function followShortcut(event) {
  if (event.target === byId("search") || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = [...document.querySelectorAll("[data-shortcut]:not([hidden])")]
    .find(({ dataset }) => dataset.shortcut === event.key);
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.select?.();
}

// `search` gets a matcher whenever the search changes, and `draw` the address and its function.
function start({ firstFunction, search, draw }) {
  const followQuery = onChange((query) => {
    if (byId("search").value !== query) byId("search").value = query;
    search(matcherOf(query));
  });
  const lost = element("li", { className: "warn" }, element("b", {}, "Note"),
                       " The link is to a function that is not on this page.");
  address.start((state) => {
    const fn = state.function ? functions.find((next) => idOf(next) === state.function) : firstFunction;
    if (state.function && !fn) byId("advice").prepend(lost);
    else lost.remove();
    followQuery(state.search ?? "");
    draw(state, fn ?? firstFunction, fn && Number(state.line));
  });
  byId("search").addEventListener("input", () => address.amend({ search: byId("search").value }));
  byId("search").addEventListener("keydown", followSearchKey);
  byId("skip").addEventListener("click", () => byId("source").focus());
  for (const list of document.querySelectorAll(".list"))
    list.addEventListener("keydown", (event) => moveInList(list, event));
  addEventListener("keydown", followShortcut);
}
