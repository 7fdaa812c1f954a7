// The data that both pages have, as report/page/page.c writes it.

const summary = JSON.parse(document.getElementById("summary").textContent);

const functions = summary.functions.map(([symbol, isLibrary, name = symbol, brief = symbol], number) => ({
  number, symbol, isLibrary, name, brief,
}));

const readPlace = ([number, line, text]) => ({ fn: functions[number], line, text });

function groupsOf(size, numbers, make) {
  return Array.from({ length: numbers.length / size },
                    (_, i) => make(...numbers.slice(i * size, (i + 1) * size)));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}

const detailLines = document.getElementById("details").textContent.split("\n");
const detailOf = (fn) => JSON.parse(detailLines[fn.number]);

// Null for a function without samples.
function readAnnotation(annotation) {
  if (!annotation) return null;
  const [path, problem, numbering, lines] = annotation;
  return {
    path, problem,
    prefix: ["", "+", "#"][numbering],
    lines: lines.map(([number, count, text = null, calls = [], ways = []]) => ({
      number, count, text,
      // A share of 0 marks the only callee of its site.
      calls: groupsOf(3, calls, (callee, times, perMillion) => ({
        callee: functions[callee], calls: times, share: perMillion / 1e6,
      })),
      ways: groupsOf(2, ways, (to, times) => ({ to, count: times })),
    })),
  };
}
