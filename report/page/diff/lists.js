// The changes: promotions, the functions that grew and shrank, and the targets of indirect calls.

const changeList = (() => {
  // A change below the least would show as 0.0. Only a search lists such functions.
  const FIRST_ROWS = 6, LEAST_CHANGE = 0.0005;
  const moved = functions.filter((fn) => fn.change).sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
  let chosen = {};

  const markChosen = (row) =>
    row.classList.toggle("chosen", row.place.fn === chosen.fn && row.place.line === (chosen.line || undefined));

  function makeRow(place, mark, shares, ...words) {
    const row = element("div", { className: "change", place }, mark, span("number faint", sharesText(shares)),
                        element("div", {}, ...words));
    markChosen(row);
    return row;
  }

  function makeMeter(change, greatest) {
    const made = meter("span", Math.abs(change / greatest), signed(100 * change, 1));
    made.classList.toggle("shrank", change < 0);
    return Object.assign(made, { title: "The change in percentage points" });
  }

  const makeCall = ({ place, target }) => [nameLink(target), element("div", { className: "context" }, "at ", placeLink(place))];
  const makeFunction = (fn) => makeRow({ fn }, makeMeter(fn.change, moved[0].change), fn.shares, nameLink(fn));
  const makeTarget = (move) => makeRow(move.place, makeMeter(move.change, 1), move.shares, ...makeCall(move));

  function makePromotion(change) {
    const mark = change.isGained ? span("verdict good", "gained") : span("verdict warn", "lost");
    return makeRow(change.place, mark, change.shares, ...makeCall(change),
                   element("div", { className: "context" }, change.reason));
  }

  function makeSection(id, title, unit, items, make, whyNone) {
    return element("section", { id },
      element("h3", {}, title, span("", items.length ? ` ${items.length.toLocaleString("en")} \u00b7 ${unit}` : "")),
      ...firstOf(items, FIRST_ROWS, make, (count) => `${count.toLocaleString("en")} more`),
      items.length ? null : element("p", { className: "note" }, whyNone || "None."));
  }

  const whyNoPromotions = summary.hasPromotions ? ""
    : summary.hasBuild ? "Only those of clang can be predicted."
    : "To compare them, and to see the source, add --binary with a build of today's source.";
  const whyNoFunctions = functionOverlap < 0 && "An instrumented profile has only the targets of calls.";

  return {
    greatest: moved.find((fn) => !fn.isLibrary) ?? moved[0],
    choose(fn, line) {
      chosen = { fn, line };
      for (const row of byId("changes").querySelectorAll(".change")) markChosen(row);
    },
    search(matches) {
      const isNotable = ({ change }) => Math.abs(change) >= LEAST_CHANGE;
      const isFound = ({ place, target }) => !matches || matches(place.fn) || matches(target);
      const shown = moved.filter(matches ?? isNotable), ofAll = "share of all counts", ofSite = "share of the call";
      byId("changes").replaceChildren(...[
        makeSection("promotions", "Promotions", ofSite, promotions.filter(isFound), makePromotion, whyNoPromotions),
        makeSection("grew", "Grew", ofAll, shown.filter((fn) => fn.change > 0), makeFunction, whyNoFunctions),
        makeSection("shrank", "Shrank", ofAll, shown.filter((fn) => fn.change < 0), makeFunction, whyNoFunctions),
        makeSection("targets", "Call targets", ofSite, targetMoves.filter(isNotable).filter(isFound), makeTarget),
      ].map(withoutTabStops));
    },
  };
})();
