// The two lists: functions, which can be sorted, and indirect calls with the verdict on each target.

const functionList = (() => {
  const all = functions.filter((fn) => fn.hasProfile), rows = byId("function-rows");
  const hottestOf = (some) => some.reduce((most, fn) => (fn.own > most.own ? fn : most), some[0]);
  const hottest = hottestOf(all), headers = [...byId("functions").querySelectorAll("th")];
  const collator = new Intl.Collator("en", { numeric: true });
  let order = "-own", matches = null, chosen = null;

  function makeRow(fn) {
    const row = element("tr", { fn, className: fn === chosen ? "chosen" : "" },
      meter("td", fraction(fn.own, hottest.own), ofSamples(fn.own)),
      element("td", { className: "number faint" }, ofSamples(fn.total)),
      element("td", { className: "number faint" }, summary.isFromTimer ? "?" : countText(fn.calls)),
      element("td", {}, nameLink(fn)));
    row.addEventListener("click", ({ target }) => target.closest("a") || address.go(choiceOf(fn)));
    return row;
  }

  const fill = lazyList(byId("functions"), rows, makeRow);

  // An order is a column's key, with a minus sign if it falls.
  function draw() {
    const shown = all.filter((fn) => !matches || matches(fn));
    const key = order.replace("-", ""), sign = order === key ? 1 : -1;
    const compare = key === "name" ? (a, b) => collator.compare(labels.of(a), labels.of(b))
                                   : (a, b) => a[key] - b[key];
    fill(shown.sort((a, b) => sign * compare(a, b) || b.own - a.own));
    for (const header of headers)
      header.ariaSort = header.dataset.key !== key ? null : sign < 0 ? "descending" : "ascending";
    byId("functions-tab").lastChild.textContent = shown.length.toLocaleString("en");
    byId("no-functions").hidden = shown.length > 0;
  }

  for (const header of headers)
    header.addEventListener("click", () => {
      const { key } = header.dataset, [first, second] = key === "name" ? [key, `-${key}`] : [`-${key}`, key];
      address.amend({ sort: order === first ? second : first });
    });

  return {
    hottestOwn: hottestOf(all.filter((fn) => fn.own && !fn.isLibrary)) ?? hottest,
    choose(fn) {
      chosen = fn;
      for (const row of rows.children) row.classList.toggle("chosen", row.fn === fn);
    },
    sort(newOrder = "-own") {
      if (newOrder === order) return;
      order = newOrder;
      draw();
    },
    search(test) {
      matches = test;
      draw();
    },
  };
})();

const siteList = (() => {
  const FIRST_TARGETS = 5, rows = byId("site-rows");
  let chosen = {};

  function makeTarget(site, { callee, calls, isPromoted, verdict }) {
    const share = fraction(calls, site.calls);
    return element("div", { className: "target" },
      Object.assign(meter("span", share, percent(share)), { title: callsText(calls) }),
      span("callee", nameLink(callee, destinationOf(callee)),
           verdict && Object.assign(span(isPromoted ? "verdict good" : "verdict", isPromoted ? "promoted" : verdict),
                                    { title: verdict })));
  }

  function makeContext({ through, inlinedIn }) {
    const parts = [through && `through ${labels.of(through)}`,
                   inlinedIn.length && `inlined in ${inlinedIn.map(labels.of).join(", in ")}`];
    return element("div", { className: "context" }, parts.filter(Boolean).join("; "));
  }

  const markChosen = (row) =>
    row.classList.toggle("chosen", row.place.fn === chosen.fn && row.place.line === chosen.line);

  function makeRow(site) {
    const { place } = site;
    const text = annotationOf(place.fn)?.lines.find(({ number }) => number === place.line)?.text;
    const row = element("div", { className: "site", place },
      element("div", { className: "site-head" }, placeLink(place), span("number faint", callsText(site.calls))),
      text ? element("code", {}, text.trim()) : null,
      makeContext(site),
      ...firstOf(site.targets, FIRST_TARGETS, (target) => makeTarget(site, target),
                 (count) => `${count} more ${plural(count, "target")}`));
    markChosen(row);
    return row;
  }

  const fill = lazyList(byId("sites"), rows, makeRow);

  return {
    choose(fn, line) {
      chosen = { fn, line };
      for (const row of rows.children) markChosen(row);
    },
    search(matches) {
      const shown = sites.filter((site) =>
        !matches || site.path.some(matches) || site.targets.some(({ callee }) => matches(callee)));
      fill(shown);
      byId("sites-tab").lastChild.textContent = shown.length.toLocaleString("en");
      const note = summary.isFromTimer ? "Timer samples do not show the targets of calls." : [
        shown.length ? "" : matches ? "No indirect call matches." : "No indirect call has a known target.",
        summary.hasBuild ? "" : "Without --binary, only sites with several targets show, " +
                                "and a candidate may be out of clang's reach.",
      ].join(" ").trim();
      Object.assign(byId("no-sites"), { textContent: note, hidden: !note });
    },
  };
})();
