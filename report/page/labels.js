// A short label for each function that no other has. It leaves out all template arguments and
// parameters but those that tell the function from its namesakes.

const labels = (() => {
  const TOKEN = /operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)|->|::| via .*|[<>(),]/g;
  const STRING = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >";
  const INVOKER = /^std::(_Function_handler<>::_M_invoke|__function::__func<>::operator\(\))$/;
  const SHORT_ARGUMENT = 12;

  const tidy = (name) =>
    name.replace(/\(anonymous namespace\)::|\b__(cxx11|1)::|\[abi:\w+\]/g, "").replaceAll(STRING, "std::string");

  // The outermost lists in brackets, the texts around them, and where each outermost scope ends.
  function parse(name) {
    const texts = [], lists = [], scopeEnds = [];
    let depth = 0, start = 0;
    for (const { 0: token, index } of name.matchAll(TOKEN)) {
      if (token === "::" && !depth) scopeEnds.push(index + token.length);
      if ("<(".includes(token) && !depth++) {
        texts.push(name.slice(start, (start = index + 1)));
        lists.push([]);
      } else if (">)".includes(token) ? depth && !--depth : token === "," && depth === 1) {
        lists.at(-1).push({ text: name.slice(start, index).trim() });
        start = index + (token === ",");
      }
    }
    return { texts: [...texts, name.slice(start)], lists, scopeEnds };
  }

  // Labels the argument that differs most among names that look alike, until none do.
  function reveal(alike) {
    let best = new Map([[]]), place;
    alike[0].lists.forEach((_, i) => {
      for (let j = 0; alike.some(({ lists }) => j < lists[i].length); j++) {
        const groups = groupBy(alike, ({ lists }) => lists[i][j]?.text ?? "");
        if (groups.size > best.size) [best, place] = [groups, { i, j }];
      }
    });
    if (!place) return;
    const shortened = shorten([...best.keys()]);
    [...best.values()].forEach((group, k) => {
      for (const { lists } of group) Object.assign(lists[place.i][place.j] ?? {}, { label: shortened[k] });
      if (group.length > 1) reveal(group);
    });
  }

  function listText(list, bracket) {
    if (!list.some(({ label }) => label)) return bracket === "(" && list[0]?.text ? "\u2026" : "";
    return list.map(({ text, label }) => label ?? (text.length > SHORT_ARGUMENT ? "\u2026" : text))
      .join(", ").replace(/\u2026(, \u2026)+/g, "\u2026");
  }

  function shorten(names) {
    const parsed = names.map(parse);
    for (const alike of groupBy(parsed, ({ texts }) => texts.join("\n")).values())
      if (alike.length > 1) reveal(alike);
    return parsed.map(({ texts, lists }) =>
      texts.map((text, i) => text + (lists[i] ? listText(lists[i], text.at(-1)) : "")).join(""));
  }

  // The function through which a std::function calls goes by what it calls.
  function keyOf(fn) {
    fn.label = tidy(fn.brief);
    const [, invoker] = fn.label.match(INVOKER) ?? [];
    const callable = invoker && parse(tidy(fn.name)).lists[0][invoker.endsWith("invoke") ? 1 : 0];
    if (callable) {
      fn.invokerName = `${callable.text} via std::function`;
      [fn.label] = shorten([fn.invokerName]);
    }
    return (fn.labelKey = fn.label.replace(/\(.*\)/, ""));
  }

  // What is left alike, such as the variants of a destructor, is numbered.
  function tellApart(group) {
    group.sort((a, b) => (a.symbol < b.symbol ? -1 : 1));
    const shortened = shorten(group.map((fn) => fn.invokerName ?? tidy(fn.name)));
    group.forEach((fn, i) => (fn.label = shortened[i]));
    const withoutParameters = (fn) => fn.label.replace(/\(\u2026?\)( const)?$/, "");
    for (const [bare, alike] of groupBy(group, withoutParameters))
      for (const [label, twins] of groupBy(alike, (fn) => fn.label))
        twins.forEach((fn, i) => {
          fn.label = (twins.length === alike.length ? bare : label) + (twins.length > 1 ? ` #${i + 1}` : "");
        });
  }

  const unsettled = groupBy(functions, keyOf);

  return {
    of(fn) {
      const group = unsettled.get(fn.labelKey);
      if (unsettled.delete(fn.labelKey) && group.length > 1) tellApart(group);
      return fn.label;
    },
    scopeEnds: (label) => parse(label).scopeEnds,
  };
})();
