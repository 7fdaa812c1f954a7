// The header, and what ties the panes to the address.

const fileNames = sides.map(({ path }) => path.split("/").at(-1));
const [nameA, nameB] = fileNames[0] === fileNames[1] ? sides.map(({ path }) => path) : fileNames;

const overlapFact = (overlap, words) =>
  overlap >= 0 && fact(percent(overlap), words, "The overlap is 100% if every share is the same in both");

drawHeader(`A: ${nameA} \u2192 B: ${nameB}`, [
  overlapFact(functionOverlap, "overlap of functions"),
  overlapFact(lineOverlap, "of lines"),
  overlapFact(targetOverlap, functionOverlap < 0 ? "overlap of call targets" : "of call targets"),
  summary.hasPromotions && fact(sharesText(sides.map((side) => side.promotedShare)), "of indirect calls promoted"),
]);

start({
  firstFunction: changeList.greatest ?? targetMoves[0]?.place.fn,
  search: changeList.search,
  draw(state, fn, line) {
    if (!fn) return;
    changeList.choose(fn, line);
    source.choose(fn, line, describeFunction);
  },
});
