// The header and the tabs, and what ties the panes to the address.

const TABS = ["functions", "sites"];

function promotedFact() {
  if (!summary.hasBuild || !sites.some((site) => site.targets.some(({ verdict }) => verdict))) return null;
  const promoted = sum(sites, (site) => sum(site.targets, (target) => (target.isPromoted ? target.calls : 0)));
  return fact(percent(fraction(promoted, sum(sites, (site) => site.calls))),
              `of indirect calls will be promoted ${summary.usesLto ? "with" : "without"} LTO`,
              "By clang's rules");
}

function showTab(chosen) {
  for (const name of TABS) {
    byId(name).hidden = name !== chosen;
    byId(`${name}-tab`).ariaSelected = name === chosen;
  }
}

drawHeader(summary.profile, [
  fact(countText(summary.samples), `counts${summary.isFromTimer ? " from timer samples," : ""} by ${summary.locations}`),
  promotedFact(),
  summary.isEnough && element("li", { className: "good" }, "Enough counts"),
]);
for (const tab of TABS) byId(`${tab}-tab`).addEventListener("click", () => address.go({ tab }));

start({
  firstFunction: functionList.hottestOwn,
  search(matches) {
    for (const pane of [flame, functionList, siteList]) pane.search(matches);
  },
  draw(state, fn, line) {
    showTab(TABS.includes(state.tab) ? state.tab : TABS[0]);
    functionList.sort(state.sort);
    flame.zoom(state.zoom ?? "");
    if (!fn) return;
    for (const pane of [flame, functionList, siteList]) pane.choose(fn, line);
    source.choose(fn, line, describeFunction);
  },
});
