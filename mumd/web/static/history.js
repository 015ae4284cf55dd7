// Charts of posts over time.
"use strict";

const MOST_STEPS = 100;
const STEP_MINUTES = [1, 5, 15, 30, 60, 180, 360, 720, 1440];
const STACKED_TOPICS = 12;
const MARKS = {
  birth: { name: "Topic born", symbol: "triangle-up", colour: "good", y: 0.75 },
  drift: { name: "Drift alarm", symbol: "diamond", colour: "bad", y: 0.25 },
};

// Sums the timeline's periods into even steps, few enough to read.
function inSteps({ period, series }) {
  const times = series.flatMap((one) => [one.times[0], one.times.at(-1)]);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const least = Math.max((last - first) / MOST_STEPS, period);
  const unit = Math.max(period, 86_400);
  const step = 60 * STEP_MINUTES.find((minutes) => 60 * minutes >= least) || Math.ceil(least / unit) * unit;
  const stepOf = (time) => Math.floor(time / step) - Math.floor(first / step);
  const starts = Array.from({ length: stepOf(last) + 1 }, (_, index) => (Math.floor(first / step) + index) * step);
  const postsOf = (chosen) => {
    const posts = starts.map(() => 0);
    for (const one of chosen) one.times.forEach((time, index) => (posts[stepOf(time)] += one.posts[index]));
    return posts;
  };
  return { x: starts.map(minute), postsOf, step, first: starts[0], end: starts.at(-1) + step };
}

function spanOf(seconds) {
  const [size, unit] = [[86_400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= size);
  return plural(seconds / size, unit);
}

function eventMarks(events, steps) {
  return Object.entries(MARKS).flatMap(([kind, mark]) => {
    const shown = events.filter((event) => event.kind === kind && event.time >= steps.first && event.time <= steps.end);
    return shown.length === 0 ? [] : {
      mode: "markers", name: mark.name, yaxis: "y2", cliponaxis: false,
      x: shown.map((event) => minute(event.time)),
      y: shown.map(() => mark.y),
      text: shown.map((event) => shortened(event.detail, 110)),
      customdata: shown.map((event) => (event.topic == null ? "" : addressOf("topics", event.topic))),
      marker: { symbol: mark.symbol, size: 9, color: themeColour(mark.colour) },
      hovertemplate: "%{x}<br>%{text}<extra></extra>",
    };
  });
}

function bars(steps, name, posts, colour, address) {
  return {
    type: "bar", name, x: steps.x, y: posts, offset: 0, width: 1000 * steps.step, marker: { color: colour },
    meta: address, hovertemplate: "%{fullData.name}<br>%{x}: %{y:,}<extra></extra>",
  };
}

function timeChart(caption, steps, traces, events, height) {
  const marks = eventMarks(events, steps);
  const plot = chart(`${caption} Each bar is ${spanOf(steps.step)}; times are UTC.`, [...traces, ...marks], {
    height, barmode: "stack", showlegend: false,
    xaxis: { type: "date", showgrid: false, range: [steps.first, steps.end].map(minute) },
    yaxis: { domain: [0, marks.length ? 1 - 34 / height : 1], fixedrange: true, rangemode: "tozero" },
    yaxis2: { domain: [1 - 30 / height, 1], range: [0, 1], visible: false, fixedrange: true },
  });
  const keys = marks.map((mark) => h("li", h(`span.mark.${mark.marker.symbol}`), mark.name));
  const named = traces.length > 1 ? traces : [];
  const legend = named.map((t) => h("li", swatch(t.marker.color), t.meta ? h("a", { href: t.meta }, t.name) : t.name));
  plot.lastChild.before(h("ul.legend", legend, keys));
  return plot;
}

const noHistory = (timeline) =>
  note(timeline.undated ? "These posts have no dates, so there is no history to draw." : "There is no history yet.");

function topicsOverTime(timeline, topics, events) {
  if (!timeline.series.length) return noHistory(timeline);
  const [steps, known] = [inSteps(timeline), byId(topics)];
  const ranked = timeline.series.filter((one) => known.has(one.id)).sort((a, b) => sum(b.posts) - sum(a.posts));
  // In order of id, so that colours do not swap whenever one topic overtakes another.
  const largest = ranked.slice(0, STACKED_TOPICS).sort((a, b) => a.id - b.id);
  const traces = largest.map((one, place) =>
    bars(steps, known.get(one.id).label, steps.postsOf([one]), PALETTE[place], addressOf("topics", one.id)));
  const rest = ranked.slice(STACKED_TOPICS);
  if (rest.length) traces.push(bars(steps, plural(rest.length, "other topic"), steps.postsOf(rest), themeColour("faint"), "#/topics"));
  return timeChart("Posts by their strongest topic.", steps, traces, events, 320);
}

function postsOverTime(timeline, events) {
  if (!timeline.series.length) return noHistory(timeline);
  const steps = inSteps(timeline);
  return timeChart("Posts.", steps, [bars(steps, "Posts", steps.postsOf(timeline.series), PALETTE[0])], events, 240);
}

// Gives a function that draws one series' history, on the axis that they all share.
function sparklines(timeline) {
  const [steps, series] = [timeline.series.length && inSteps(timeline), byId(timeline.series)];
  return (id) => (series.has(id) ? sparkline(steps.postsOf([series.get(id)])) : "");
}

function sparkline(values) {
  const [picture, line] = ["svg", "polyline"].map((name) => document.createElementNS("http://www.w3.org/2000/svg", name));
  const highest = Math.max(...values, 1);
  const points = values.map((value, place) => [2 + (116 * place) / Math.max(values.length - 1, 1), 22 - (20 * value) / highest]);
  line.setAttribute("points", points.flat().map((number) => number.toFixed(1)).join(" "));
  picture.setAttribute("viewBox", "0 0 120 24");
  picture.setAttribute("aria-hidden", "true");
  picture.classList.add("spark");
  picture.append(line);
  return picture;
}
