// The profile, as report/page/show_page.c writes it.

groupsOf(4, summary.figures, (hasProfile, own, total, calls) => ({ hasProfile, own, total, calls }))
  .forEach((figures, number) => Object.assign(functions[number], figures));

const ofSamples = (samples) => percent(fraction(samples, summary.samples));

// A site's place is the user's own line, from which the call may go through inlined library code.
const sites = summary.sites.map(([numbers, depth, place, calls, targets]) => {
  const path = numbers.map((number) => functions[number]);
  return {
    path, calls,
    place: readPlace(place),
    inlinedIn: path.slice(0, depth).reverse(),
    through: path[depth + 1],
    targets: groupsOf(4, targets, (number, count, isPromoted, verdict) => ({
      callee: functions[number], calls: count, isPromoted, verdict: summary.verdicts[verdict],
    })),
  };
});

// The root stands for the whole profile, and has no function.
function readTree(numbers) {
  let next = 0;
  const read = (fn, total) => {
    const node = { fn, total, inlinees: [] };
    for (let left = numbers[next++]; left > 0; left--)
      node.inlinees.push(read(functions[numbers[next++]], numbers[next++]));
    return node;
  };
  return read(null, summary.samples);
}

const tree = readTree(summary.tree);

const callersOf = (fn) => detailOf(fn)[0].map(readPlace);
const annotationOf = (fn) => readAnnotation(detailOf(fn)[1]);

// The first of the user's own functions that a chain of library functions leads to, if any.
function followLibrary(first, nextOf) {
  const MOST_STEPS = 12;
  let step = first;
  for (let steps = 0; step?.fn.isLibrary && steps < MOST_STEPS; steps++) step = nextOf(step.fn);
  return step?.fn.isLibrary ? undefined : step;
}

// A link to what a std::function calls leads to the user's code, and not to the library's wrapper.
function destinationOf(target) {
  const heaviestCallee = (fn) => annotationOf(fn)?.lines.flatMap(({ calls }) => calls)
    .map(({ callee }) => ({ fn: callee })).sort((a, b) => b.fn.total - a.fn.total)[0];
  return (target.invokerName && followLibrary({ fn: target }, heaviestCallee)?.fn) || target;
}
