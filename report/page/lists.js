// The two lists: functions, which can be sorted, and indirect calls with the verdict on each target.

const functionList = (() => {
  const all = functions.filter((fn) => fn.hasProfile), rows = byId("function-rows");
  const hottest = all.reduce((most, fn) => (fn.own > most.own ? fn : most), all[0]);
  const headers = [...byId("functions").querySelectorAll("th")];
  let key = "own", isFalling = true, matches = null, chosen = null;

  function makeRow(fn) {
    const row = element("tr", { fn, className: fn === chosen ? "chosen" : "" },
      meter("td", fraction(fn.own, hottest.own), ofSamples(fn.own)),
      element("td", { className: "number faint" }, ofSamples(fn.total)),
      element("td", { className: "number faint" }, countText(fn.calls)),
      element("td", {}, nameLink(fn)));
    row.addEventListener("click", () => (location.hash = addressOf(fn)));
    return row;
  }

  const fill = lazyList(byId("functions"), rows, makeRow);

  function draw() {
    const shown = all.filter((fn) => !matches || matches(fn)), sign = isFalling ? -1 : 1;
    fill(shown.sort((a, b) => (a[key] > b[key] ? sign : a[key] < b[key] ? -sign : b.own - a.own)));
    for (const header of headers)
      header.ariaSort = header.dataset.key !== key ? null : isFalling ? "descending" : "ascending";
    byId("functions-tab").lastChild.textContent = shown.length.toLocaleString("en");
    byId("no-functions").hidden = shown.length > 0;
  }

  for (const header of headers)
    header.addEventListener("click", () => {
      isFalling = header.dataset.key === key ? !isFalling : header.dataset.key !== "name";
      key = header.dataset.key;
      draw();
    });
  draw();

  return {
    hottest,
    choose(fn) {
      chosen = fn;
      for (const row of rows.children) row.classList.toggle("chosen", row.fn === fn);
    },
    search(test) {
      matches = test;
      draw();
    },
  };
})();

const siteList = (() => {
  const FIRST_TARGETS = 5;

  function makeTarget(site, { callee, calls, isPromoted, verdict }) {
    const share = fraction(calls, site.calls);
    return element("div", { className: "target" },
      Object.assign(meter("span", share, percent(share)), { title: `${calls} calls` }),
      nameLink(callee),
      element("span", { className: isPromoted ? "verdict good" : "verdict" }, verdict));
  }

  function makeMore(site) {
    const rest = site.targets.slice(FIRST_TARGETS);
    const button = element("button", {}, `${rest.length} more ${plural(rest.length, "target")}`);
    button.addEventListener("click", () =>
      button.replaceWith(element("div", {}, ...rest.map((target) => makeTarget(site, target)))));
    return rest.length ? button : null;
  }

  function makeRow(site) {
    const callers = site.path.slice(0, -1).reverse().map((fn) => fn.brief).join(", in ");
    return element("div", { className: "site" },
      element("div", { className: "site-head" },
        nameLink(site.holder, `:${site.location}`, site.line),
        element("span", { className: "number faint", title: site.kind },
                `${countText(site.calls)} ${plural(site.calls, "call")}`)),
      callers ? element("div", { className: "name", title: callers }, `inlined in ${callers}`) : null,
      ...site.targets.slice(0, FIRST_TARGETS).map((target) => makeTarget(site, target)),
      makeMore(site));
  }

  const fill = lazyList(byId("sites"), byId("site-rows"), makeRow);

  function search(matches) {
    const shown = sites.filter((site) =>
      !matches || site.path.some(matches) || site.targets.some(({ callee }) => matches(callee)));
    fill(shown);
    byId("sites-tab").lastChild.textContent = shown.length.toLocaleString("en");
    const notes = [
      shown.length ? "" : matches ? "No indirect call matches." : "No indirect call has a known target.",
      summary.binary ? "" : "Without --binary, only sites with several targets show.",
    ];
    Object.assign(byId("no-sites"), { textContent: notes.join(" "), hidden: !notes.join("") });
  }

  search(null);
  return { search };
})();
