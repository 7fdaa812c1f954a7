// The comparison, as report/page/diff_page.c writes it. Pairs are of the profiles A and B.

const sides = summary.sides.map(([path, samples, promotedShare, own]) => ({ path, samples, promotedShare, own }));

// An overlap is negative if the profiles cannot be compared in that way.
const [functionOverlap, lineOverlap, targetOverlap] = summary.overlaps;

for (const fn of functions) {
  fn.shares = sides.map(({ samples, own }) => fraction(own[fn.number], samples));
  fn.change = functionOverlap < 0 ? 0 : fn.shares[1] - fn.shares[0];
}

const promotions = summary.promotions.map(([place, target, isGained, shareA, verdictA, shareB, verdictB]) => ({
  place: readPlace(place), target: functions[target], isGained,
  shares: [shareA, shareB], reason: isGained ? `in A: ${verdictA}` : `in B: ${verdictB}`,
}));

const targetMoves = summary.targets.map(([place, target, ...shares]) => ({
  place: readPlace(place), target: functions[target], shares, change: shares[1] - shares[0],
}));

const sharesText = (shares) => shares.map(percent).join(" \u2192 ");
const signed = (number, digits) => `${number < 0 ? "\u2212" : "+"}${Math.abs(number).toFixed(digits)}`;
