// One function for the source pane: who calls it, its heat, where its branches go, and what it calls.

const describeFunction = (() => {
  const FIRST_CALLS = 4, LEAST_SHARE = 0.01;
  const sitesInLibraries = groupBy(sites.filter((site) => site.through), (site) => site.place.fn);

  function makeWays(fn, ways) {
    const all = sum(ways, (way) => way.count);
    return ways.sort((a, b) => b.count - a.count).map(({ to, count }) => {
      const text = `${percent(count / all)} \u2192 ${to || "return"}`;
      const chip = to ? functionLink(fn, "chip way", to, text) : span("chip way", text);
      chip.title = `This share of the line's branches ${to ? `goes on at line ${to}` : "leaves the function"}`;
      return chip;
    });
  }

  function makeCall({ callee, calls, share }) {
    const label = labels.of(callee);
    const chip = share ? functionLink(destinationOf(callee), "chip rival", undefined, `${percent(share)} ${label}`)
                       : functionLink(callee, "chip callee", undefined, label.slice(labels.scopeEnds(label).at(-1)));
    chip.title = summary.isFromTimer ? callee.name : `${callsText(calls)} of ${callee.name}`;
    return chip;
  }

  // The targets that the line calls through library code, as if it called them itself.
  function callsThroughLibraries(fn, number) {
    const targets = (sitesInLibraries.get(fn) ?? []).filter(({ place }) => place.line === number)
      .flatMap((site) => site.targets);
    const callsOf = (some) => sum(some, (target) => target.calls), all = callsOf(targets);
    return [...groupBy(targets, (target) => target.callee)]
      .map(([callee, same]) => ({ callee, calls: callsOf(same), share: fraction(callsOf(same), all) }))
      .sort((a, b) => b.calls - a.calls);
  }

  // Beside source, a site's only callee is just a link: one for each, and in the user's own code
  // none for library functions that hardly run.
  function callsToShow(fn, { number, text, calls }) {
    const seen = new Set();
    const matters = (callee) => fn.isLibrary || !callee.isLibrary || callee.total >= LEAST_SHARE * summary.samples;
    const isWorthLink = (callee) => matters(callee) && !seen.has(callee) && seen.add(callee);
    return [...callsThroughLibraries(fn, number),
            ...calls.filter(({ callee, share }) => share || text === null || isWorthLink(callee))
              .sort((a, b) => !a.share - !b.share || (a.share ? 0 : a.callee.isLibrary - b.callee.isLibrary))];
  }

  function makeCallers(fn) {
    const callers = callersOf(fn);
    const own = callers.every((caller) => caller.fn.isLibrary) &&
                followLibrary(callers[0], (next) => callersOf(next)[0]);
    const places = new Map((own ? [own, ...callers] : callers).map((place) => [`${place.fn.number} ${place.line}`, place]));
    return places.size > 0 && element("p", { className: "callers" }, own ? "Reached from " : "Called from ",
      ...[...places.values()].flatMap((place, i) => [i ? (own && i === 1 ? " through " : ", ") : null, placeLink(place)]));
  }

  const makeFigures = (fn) => element("p", {},
    element("b", {}, ofSamples(fn.own)), " of the counts, ", element("b", {}, ofSamples(fn.total)), " with inlinees",
    summary.isFromTimer ? null : `; ${callsText(fn.calls)}`);

  return (fn) => {
    const annotation = annotationOf(fn), lines = annotation?.lines ?? [];
    const hottest = lines.reduce((most, line) => Math.max(most, line.count), 0);
    return {
      annotation,
      facts: [makeFigures(fn), makeCallers(fn)],
      headings: ["Count"],
      lines: lines.map((line) => ({
        ...line,
        counts: [source.countCell(line.count)],
        heat: fraction(line.count, hottest),
        className: line.count === 0 ? "cold" : "",
        chips: [...makeWays(fn, line.ways),
                ...firstOf(callsToShow(fn, line), FIRST_CALLS, makeCall, (count) => `${count} more`)],
      })),
    };
  };
})();
