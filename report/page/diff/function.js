// One function for the source pane, with each line's count in both profiles.

function describeFunction(fn) {
  const pair = detailOf(fn).map(readAnnotation), annotation = pair[1] ?? pair[0];
  // Counts by offset cannot stand beside counts by line.
  const differ = pair.every(Boolean) && pair[0].prefix !== pair[1].prefix;
  const scales = [fraction(sides[1].samples, sides[0].samples), 1];
  const linesOfSide = pair.map((side, i) => (differ && !i ? [] : side?.lines ?? []).map((line) => ({ ...line, side: i })));
  const lines = [...groupBy(linesOfSide.flat(), (line) => line.number)].map(([number, same]) => {
    const counts = [null, null];
    for (const { side, count } of same) counts[side] = count === null ? null : Math.round(count * scales[side]);
    return { number, text: same.at(-1).text, counts, change: differ ? 0 : counts[1] - counts[0] };
  }).sort((a, b) => a.number - b.number);
  const greatest = lines.reduce((most, { counts }) => Math.max(most, ...counts), 0);

  function changeText({ counts: [before, after], change }) {
    if (!change) return "";
    if (!before) return "new";
    return after >= 3 * before ? `\u00d7${countText(Math.round(after / before))}` : `${signed(100 * change / before, 0)}%`;
  }

  const makeCells = (line) => [
    ...line.counts.map((count) => element("td", { className: "number" }, count === null ? null : countText(count))),
    element("td", { className: "number count" }, changeText(line)),
  ];
  return {
    annotation,
    facts: [
      functionOverlap >= 0 && element("p", {}, element("b", {}, sharesText(fn.shares)),
                                      " of the counts. A's counts are scaled to B's total."),
      differ && element("p", { className: "warn" }, "Note: A and B are of different versions of this function."),
    ],
    headings: ["A", "B", "Change"],
    lines: lines.map((line) => ({
      ...line,
      counts: makeCells(line),
      heat: fraction(Math.abs(line.change), greatest),
      className: line.change < 0 ? "shrank" : "",
    })),
  };
}
