// The dashboard's charts, as plain SVG: a charting library took two seconds to start.
"use strict";

const TICK_PIXELS = 96;
const COLOURS = 20; // in page.css

const colourOf = (id) => `var(--colour-${id % COLOURS})`;

function svg(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) if (value != null) node.setAttribute(key, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

// A strip of a time chart: one unit of width for each step, and one of height. `tipAt` gives a step's text.
function strip(kind, steps, shapes, tipAt, marks = []) {
  const picture = svg("svg", { viewBox: `0 0 ${steps.starts.length} 1`, preserveAspectRatio: "none", "aria-hidden": true }, shapes);
  return h(`div.plot.${kind}`, { plot: { steps, tipAt } }, picture, marks);
}

function bars(values, colour = "var(--colour-0)", below = values.map(() => 0), top = largest(values)) {
  return values.map((value, x) => value > 0 && svg("rect", {
    x: x + 0.04, width: 0.92, y: (1 - (below[x] + value) / top).toFixed(3), height: (value / top).toFixed(3), style: `fill: ${colour}`,
  }));
}

// Opacity is the square root of the share of `top`, so that small shares can be told apart without clipping large ones.
const heat = (values, top) =>
  values.map((value, x) => value > 0 && svg("rect", { x, width: 1, height: 1, "fill-opacity": Math.sqrt(value / top).toFixed(2) }));

const heatScale = (top) =>
  h("span.key", [1 / 16, 1 / 4, 1].map((part) => [h("span.swatch.heat", { style: `opacity: ${Math.sqrt(part)}` }), `${percent(part * top)} `]));

// As many dates as there is room for, each at the start of its step.
function axis(steps) {
  const room = innerWidth < 640 ? innerWidth - 50 : Math.min(innerWidth, 1280) * 0.62;
  const { length } = steps.starts;
  const every = Math.ceil(length / Math.max(Math.floor(room / TICK_PIXELS), 1));
  const shown = steps.starts.map((_, x) => x).filter((x) => x % every === 0 && (x === 0 || ((length - x) / length) * room > 0.8 * TICK_PIXELS));
  return h("div.axis", shown.map((x) => h("span", { style: `left: ${((100 * x) / length).toFixed(2)}%` }, steps.nameOf(x))));
}

// `rows` are pairs of a name and a strip.
function timeChart(steps, rows, ...caption) {
  const lines = rows.map(([name, plot]) => [h("div.name", name), plot]);
  return h("figure", h(rows.length > 1 ? "div.chart" : "div.chart.single", lines, h("div"), axis(steps)), h("figcaption", caption));
}

function sparkline(values) {
  const top = Math.max(largest(values), 1);
  const points = values.map((value, place) => [2 + (116 * place) / Math.max(values.length - 1, 1), 22 - (20 * value) / top]);
  const line = svg("polyline", { points: points.flat().map((number) => number.toFixed(1)).join(" ") });
  return svg("svg", { class: "spark", viewBox: "0 0 120 24", "aria-hidden": true }, line);
}

// Points and labels have x, y and colour, and may have a title and an href.
function scatter(points, labels, caption) {
  const [xs, ys] = ["x", "y"].map((name) => [...points, ...labels].map((point) => point[name]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  const scale = 400 / (Math.max(Math.max(...xs) - left, Math.max(...ys) - top) || 1);
  const place = ({ x, y }) => ({ cx: ((x - left) * scale).toFixed(1), cy: ((y - top) * scale).toFixed(1) });
  const dot = (point) => svg("a", { href: point.href, tabindex: -1 },
    svg("circle", { ...place(point), r: 3.5, style: `fill: ${point.colour}`, opacity: point.opacity }, svg("title", {}, point.title)));
  const label = (one) => svg("a", { href: one.href, tabindex: -1 },
    svg("circle", { ...place(one), r: 11, class: "ring", style: `stroke: ${one.colour}` }),
    svg("text", { x: place(one).cx, y: place(one).cy }, one.title));
  const [width, height] = [(Math.max(...xs) - left) * scale, (Math.max(...ys) - top) * scale].map((length) => Math.max(length, 200));
  const viewBox = `-16 -16 ${Math.round(width) + 32} ${Math.round(height) + 32}`;
  return h("figure", svg("svg", { class: "scatter", viewBox, role: "img", "aria-label": caption }, points.map(dot), labels.map(label)), h("figcaption", caption));
}

// Pointing at a strip shows its step's text, and dragging across it zooms in.
const tip = h("div.tip", { hidden: true });
let dragged = null;

function stepUnder({ target, clientX }, node = target.closest?.(".plot")) {
  if (!node) return null;
  const [box, { length }] = [node.getBoundingClientRect(), node.plot.steps.starts];
  return { node, x: Math.min(Math.max(Math.floor(((clientX - box.left) / box.width) * length), 0), length - 1) };
}

function showTip(event) {
  const at = stepUnder(event, dragged?.node);
  tip.hidden = !at;
  if (!at) return;
  const { steps, tipAt } = at.node.plot;
  const [first, last] = [at.x, dragged?.x ?? at.x].sort((a, b) => a - b);
  const text = first < last ? `Zoom from ${steps.nameOf(first)} to ${steps.nameOf(last)}` : `${steps.nameOf(first)}\n${tipAt(first)}`;
  tip.textContent = event.target.dataset.tip ?? text;
  tip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${event.clientY + 16}px`;
}

addEventListener("pointermove", showTip);
addEventListener("pointerdown", (event) => {
  showTip(event);
  const at = stepUnder(event);
  dragged = at?.node.plot.steps.end ? at : null;
});
addEventListener("pointercancel", () => (dragged = null));
addEventListener("pointerup", (event) => {
  const [from, to] = [dragged, dragged && stepUnder(event, dragged.node)];
  dragged = null;
  if (!from?.node.isConnected || from.x === to.x) return;
  const { starts, end } = from.node.plot.steps;
  const [since, until] = [starts[Math.min(from.x, to.x)], starts[Math.max(from.x, to.x) + 1] ?? end];
  location.hash = addressWith({ since: boundOf(since), until: boundOf(until) });
});
for (const name of ["hashchange", "scroll"]) addEventListener(name, () => (tip.hidden = true));
document.body.append(tip);

const boundOf = (seconds) => (seconds % 86_400 ? `${isoOf(seconds).slice(0, 16)}Z` : day(seconds));
