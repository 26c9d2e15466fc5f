// Active time: it runs while the page has the focus, and stops after half a minute without a key or a move.

const IDLE_MILLISECONDS = 30_000;

/**
 * Starts to measure the time that the person spends at the page.
 * @param {(seconds: number) => void} add Is given each stretch of active time when it ends.
 * @returns {() => void} Ends the present stretch at once, and starts the next.
 */
export function startStopwatch(add) {
  let lastLap = performance.now();
  let isAway = !document.hasFocus();

  function lap() {
    const now = performance.now();
    if (!isAway) add(Math.min(now - lastLap, IDLE_MILLISECONDS) / 1000);
    lastLap = now;
  }

  function setAway(value) {
    lap();
    isAway = value;
  }

  for (const name of ["keydown", "mousedown"]) addEventListener(name, () => setAway(false), true);
  for (const name of ["mousemove", "wheel"]) addEventListener(name, lap, { capture: true, passive: true });
  addEventListener("focus", () => setAway(false));
  addEventListener("blur", () => setAway(true));
  document.addEventListener("visibilitychange", () => setAway(document.hidden || !document.hasFocus()));
  return lap;
}
