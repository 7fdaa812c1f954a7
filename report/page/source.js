// The pane that shows one function line by line.

const source = (() => {
  const pane = byId("source"), rowOfLine = new Map();
  let shown = null, shownLine;

  const cell = (className, ...children) => element("td", { className }, ...children);

  // A line that wraps goes on below its own indentation.
  const makeCode = (text) =>
    withStyle(element("code", {}, text), { "--indent": `${Math.min(text.search(/\S|$/), 8) + 4}ch` });

  function makeRow(prefix, { number, text, counts, heat, chips = [], className = "" }) {
    const row = element("tr", { className }, ...counts, cell("number faint", prefix + number),
      cell("line", text === null ? null : makeCode(text), span("chips", ...chips)));
    rowOfLine.set(number, row);
    return withStyle(row, { "--share": Math.sqrt(heat) });
  }

  const makeGap = ({ counts }) =>
    element("tr", {}, element("td", { colSpan: counts.length }), cell("number faint", "\u22ee"), cell(""));

  function drawHead(fn, { annotation, facts }) {
    const path = annotation?.path ?? "";
    Object.assign(byId("source-name"), { textContent: labels.of(fn), title: `${fn.name}\n${fn.symbol}` });
    Object.assign(byId("source-file"), { textContent: path.split("/").at(-1), title: path });
    const note = annotation?.problem ? element("p", { className: "warn" }, `Note: ${annotation.problem}`) : "";
    byId("source-facts").replaceChildren(...facts.filter(Boolean), note);
  }

  // Returns the row of the hottest line.
  function drawLines({ annotation, headings, lines }) {
    rowOfLine.clear();
    if (!lines.length) {
      pane.replaceChildren(element("p", { className: "note" }, "There are no counts to show for its lines."));
      return undefined;
    }
    const { prefix } = annotation, body = element("tbody");
    lines.forEach((line, i) => {
      if (i && line.text !== null && lines[i - 1].number + 1 < line.number) body.append(makeGap(line));
      body.append(makeRow(prefix, line));
    });
    const titles = [...headings, { "": "Line", "+": "Offset", "#": "Probe" }[prefix], ""];
    const head = element("tr", {}, ...titles.map((title) => element("th", {}, title)));
    pane.replaceChildren(element("table", {}, element("thead", {}, head), body));
    pane.scrollTop = 0;
    return rowOfLine.get(lines.reduce((most, line) => (line.heat > most.heat ? line : most)).number);
  }

  function reveal(row) {
    const top = row.offsetTop - pane.scrollTop;
    if (top < pane.querySelector("thead").offsetHeight || top + row.offsetHeight > pane.clientHeight)
      pane.scrollTop = row.offsetTop - pane.clientHeight / 3;
  }

  return {
    countCell: (count) =>
      Object.assign(cell("number count", count === null ? null : countText(count)), { title: count ?? "" }),
    // `describe` gives the function's annotation, the facts above it, and its headings and lines.
    choose(fn, line, describe) {
      if (fn === shown && Object.is(line, shownLine)) return;
      const description = fn === shown ? null : describe(fn);
      if (description) drawHead(fn, description);
      const hottestRow = description && drawLines(description), row = rowOfLine.get(line);
      pane.querySelector("tr.chosen")?.classList.remove("chosen");
      row?.classList.add("chosen");
      if (row ?? hottestRow) reveal(row ?? hottestRow);
      if (shown) byId("source-pane").scrollIntoView({ block: "nearest" });
      [shown, shownLine] = [fn, line];
    },
  };
})();
