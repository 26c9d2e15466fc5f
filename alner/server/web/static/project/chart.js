import { count, h } from "../dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [340, 220, 46, 18, 10, 40];

/** Round numbers that span the values. */
function ticks(low, high) {
  const rough = (high - low || 0.01) / 4;
  const step = [1, 2, 5, 10]
    .map((factor) => factor * 10 ** Math.floor(Math.log10(rough)))
    .find((step) => step >= rough);
  const [first, last] = [Math.floor(low / step), Math.max(Math.ceil(high / step), Math.floor(low / step) + 1)];
  return Array.from({ length: last - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(10)));
}

/**
 * Draws a measure against the labelled sentences.
 * @param {{title: string, meaning: string, missing: string}} words `missing` is shown until there are two points.
 * @param {{points: number[][], line: number[][], band: number[][]}} data Pairs [x, y], and for the band [x, low, high].
 * @param {{last: number, values: number[]}} shared The greatest x, and further values to span, for charts that are compared.
 */
export function chart(
  { title, meaning, missing },
  { points = [], line = [], band = [] },
  { last, values: further = [] },
) {
  if (points.length < 2) return h("figure", h("figcaption", title), h("p.faint", missing));
  const all = [...points, ...line, ...band];
  const values = [...all.flatMap((point) => point.slice(1)), ...further];
  const across = ticks(0, last);
  const up = ticks(Math.max(Math.min(...values), 0), Math.min(Math.max(...values), 1));
  const x = (value) => LEFT + ((WIDTH - LEFT - RIGHT) * value) / across.at(-1);
  const y = (value) => HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - TOP) * (value - up[0])) / (up.at(-1) - up[0]);
  const path = (pairs) => `M${pairs.map(([a, b]) => `${x(a)},${y(b)}`).join("L")}`;
  return h(
    "figure",
    h("figcaption", title),
    h(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
      up.map((tick) => [
        h("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(tick), y2: y(tick) }),
        h("text", { x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end" }, tick),
      ]),
      across.map((tick) => h("text", { x: x(tick), y: HEIGHT - BOTTOM + 16, "text-anchor": "middle" }, count(tick))),
      h("text", { x: (LEFT + WIDTH - RIGHT) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "Sentences trained on"),
      band.length > 0 && h("path.band", { d: path([...band, ...band.toReversed().map(([a, , high]) => [a, high])]) }),
      points.map(([a, b]) => h("circle", { cx: x(a), cy: y(b), r: 2.2 })),
      line.length > 0 && h("path.line", { d: path(line) }),
    ),
    h("small", meaning),
  );
}
