// Charts of posts over time.
"use strict";

const [FEWEST_STEPS, MOST_STEPS] = [12, 100];
const STEP_MINUTES = [1, 5, 15, 30, 60, 180, 360, 720, 1440];
const LATEST_PERIODS = 40;
const TOPIC_ROWS = 20;
const MARKS = {
  birth: { name: "Topic born", symbol: "triangle-up", colour: "good" },
  drift: { name: "Drift alarm", symbol: "diamond", colour: "bad" },
};

// Sums the timeline's periods into even steps, few enough to read.
function inSteps({ period, series }) {
  const times = series.flatMap((one) => [one.times[0], one.times.at(-1)]);
  const last = Math.max(...times);
  const first = Math.min(...times, last - FEWEST_STEPS * period);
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

// `heightOf` gives a mark's place on the axis, or nothing to leave it out.
function eventMarks(events, steps, yaxis, heightOf) {
  const isShown = (event) => event.time >= steps.first && event.time <= steps.end && heightOf(event) !== undefined;
  return Object.entries(MARKS).flatMap(([kind, mark]) => {
    const shown = events.filter((event) => event.kind === kind && isShown(event));
    return shown.length === 0 ? [] : {
      mode: "markers", name: mark.name, yaxis, cliponaxis: false,
      x: shown.map((event) => minute(event.time)),
      y: shown.map(heightOf),
      text: shown.map((event) => shortened(event.detail, 110)),
      customdata: shown.map((event) => (event.topic == null ? "" : addressOf("topics", event.topic))),
      marker: { symbol: mark.symbol, size: 12, color: themeColour(mark.colour), line: { color: themeColour("card"), width: 1 } },
      hovertemplate: "%{x}<br>%{text}<extra></extra>",
    };
  });
}

// Bars of posts, with the events marked just above them.
function volume(steps, posts, events, colour) {
  const top = 1.15 * Math.max(...posts);
  const bars = {
    type: "bar", x: steps.x, y: posts, offset: 0, width: 920 * steps.step, marker: { color: colour },
    hovertemplate: "%{x}<br>%{y:,} posts<extra></extra>",
  };
  return [bars, ...eventMarks(events, steps, "y", () => top)];
}

function timeChart(caption, steps, traces, layout) {
  const figure = chart(`${caption} One step is ${spanOf(steps.step)}; times are UTC.`, traces, {
    showlegend: false,
    ...layout,
    xaxis: { type: "date", showgrid: false, tickangle: 0, ticks: "outside", tickcolor: themeColour("line"), range: [steps.first, steps.end].map(minute), ...layout.xaxis },
    yaxis: { fixedrange: true, rangemode: "tozero", ...layout.yaxis },
  });
  const marks = Object.values(MARKS).filter((mark) => traces.some((trace) => trace.name === mark.name));
  figure.lastChild.prepend(...marks.map((mark) => h("span.key", h(`span.mark.${mark.symbol}`), mark.name)));
  return figure;
}

const noHistory = (timeline) =>
  note(timeline.undated ? "These posts have no dates, so there is no history to draw." : "There is no history yet.");

// The topics with the highest peaks, in the order in which they peaked.
function peakedTopics(timeline, steps, totals) {
  const typical = sum(totals) / totals.filter(Boolean).length; // a step with few posts makes no peak
  const rows = timeline.series.map((series) => {
    const posts = steps.postsOf([series]);
    const heights = posts.map((number, place) => number / (totals[place] + typical));
    const peak = Math.max(...heights);
    return { id: series.id, posts, peak, when: heights.indexOf(peak) };
  });
  return rows.sort((a, b) => b.peak - a.peak).slice(0, TOPIC_ROWS).sort((a, b) => a.when - b.when);
}

function topicsOverTime(timeline, topics, events) {
  if (!timeline.series.length) return noHistory(timeline);
  const [steps, known] = [inSteps(timeline), byId(topics)];
  const totals = steps.postsOf(timeline.series);
  const rows = peakedTopics(timeline, steps, totals);
  const labels = rows.map(({ id }) => known.get(id)?.label ?? `Topic ${id}`);
  const shares = rows.map(({ posts }) => posts.map((number, place) => (totals[place] ? (100 * number) / totals[place] : null)));
  const sorted = shares.flat().filter(Boolean).sort((a, b) => a - b);
  const isNarrow = innerWidth < 640;
  const heatmap = {
    type: "heatmap", yaxis: "y2", x: [...steps.x, minute(steps.end)], z: shares, ygap: 2, hoverongaps: false,
    zmin: 0, zmax: sorted[Math.floor(0.99 * sorted.length)], showscale: !isNarrow,
    text: labels.map((label) => steps.x.map(() => label)),
    customdata: rows.map(({ id }) => steps.x.map(() => addressOf("topics", id))),
    colorbar: { ticksuffix: "%", len: 0.7, y: 0, yanchor: "bottom", ypad: 0 },
    hovertemplate: "%{text}<br>%{x}: %{z:.1f}% of posts<extra></extra>",
  };
  const rowOf = new Map(rows.map(({ id }, row) => [id, row]));
  const elsewhere = events.filter((event) => !rowOf.has(event.topic));
  const traces = [
    heatmap,
    ...eventMarks(events, steps, "y2", (event) => rowOf.get(event.topic)),
    ...volume(steps, totals, elsewhere, themeColour("faint")),
  ];
  const height = 120 + 20 * rows.length;
  const which = rows.length < timeline.series.length ? `the ${rows.length} topics with the highest peaks` : "each topic";
  return timeChart(`All posts, and the share of ${which}.`, steps, traces, {
    height,
    xaxis: { anchor: "y2" },
    yaxis: { domain: [1 - 70 / height, 1], nticks: 3 },
    yaxis2: {
      domain: [0, 1 - 84 / height], range: [rows.length - 0.5, -0.5], fixedrange: true, showgrid: false, ticks: "",
      tickvals: rows.map((_, row) => row), ticktext: labels.map((label) => shortened(label, isNarrow ? 15 : 40)),
      tickfont: { color: themeColour("ink") }, ticklabelstandoff: 6,
    },
  });
}

function postsOverTime(timeline, events) {
  if (!timeline.series.length) return noHistory(timeline);
  const steps = inSteps(timeline);
  return timeChart("Posts.", steps, volume(steps, steps.postsOf(timeline.series), events, PALETTE[0]), { height: 240 });
}

function latestOf(timeline, now) {
  const series = timeline.series.map((one) => {
    const from = one.times.findIndex((time) => time > now - LATEST_PERIODS * timeline.period);
    return from < 0 ? [] : { ...one, times: one.times.slice(from), posts: one.posts.slice(from) };
  });
  return { ...timeline, series: series.flat() };
}

// Gives a function that draws one topic's or story's history, on the axis that they all share.
function sparklines(...timelines) {
  const series = timelines.flatMap((timeline) => timeline.series);
  const steps = series.length && inSteps({ period: timelines[0].period, series });
  return (kind, id) => {
    const own = series.filter((one) => one.kind === kind && one.id === id);
    return own.length > 0 && sparkline(steps.postsOf(own));
  };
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
