// The address holds all that the user has chosen, so that links and the back button work. It gives
// functions by name, so a link still holds for the page of another recording.

function hashOf(text, factor = 31) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, factor) + text.charCodeAt(i)) >>> 0;
  return hash;
}

const idOf = (fn) => (fn.id ??= /^\w{1,32}$/.test(fn.symbol) ? fn.symbol
  : `.${hashOf(fn.symbol, 131).toString(36)}${hashOf(fn.symbol, 0x01000193).toString(36)}`);

const choiceOf = (fn, line = undefined) => ({ function: idOf(fn), line });

const address = (() => {
  const scrollsOfStep = new Map(), scrollers = [...document.querySelectorAll(".scroll")];
  let step, draw;

  const read = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const textOf = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;

  // A step of the history that was seen before comes back scrolled as it was left.
  function follow() {
    scrollsOfStep.set(step, scrollers.map((scroller) => scroller.scrollTop));
    if (!history.state) history.replaceState(Math.random(), "");
    step = history.state;
    draw(read());
    scrollsOfStep.get(step)?.forEach((top, i) => {
      scrollers[i].extendTo?.(top);
      scrollers[i].scrollTop = top;
    });
  }

  return {
    textOf,
    // Changes the given parts, as a step that the back button undoes.
    go(change) {
      const next = textOf({ ...read(), ...change });
      if (next !== textOf(read())) history.pushState(null, "", next);
      follow();
    },
    // The same, within the present step.
    amend(change) {
      history.replaceState(step, "", textOf({ ...read(), ...change }));
      draw(read());
    },
    start(drawState) {
      draw = drawState;
      addEventListener("popstate", follow);
      follow();
    },
  };
})();
