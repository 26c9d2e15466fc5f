// Active time: it runs while the page has the focus, and stops after half a minute without a key or a move.

const IDLE = 30_000; // milliseconds

export function stopwatch(add) {
  let last = performance.now();
  let isAway = !document.hasFocus();

  function tick() {
    const now = performance.now();
    if (!isAway) add(Math.min(now - last, IDLE) / 1000);
    last = now;
  }

  const set = (away) => {
    tick();
    isAway = away;
  };
  for (const name of ["keydown", "mousedown"]) addEventListener(name, () => set(false), true);
  for (const name of ["mousemove", "wheel"]) addEventListener(name, tick, { capture: true, passive: true });
  addEventListener("focus", () => set(false));
  addEventListener("blur", () => set(true));
  document.addEventListener("visibilitychange", () => set(document.hidden || !document.hasFocus()));
  return tick;
}
