// Charts of posts over time.
"use strict";

const MOST_STEPS = 125;
const STEP_LIMIT = 2000; // when the unit is chosen by hand
const SPARK_STEPS = 60;
const TOPIC_ROWS = 20;
const SECONDS = { minute: 60, "5 minutes": 300, "15 minutes": 900, hour: 3600, "6 hours": 21_600, day: 86_400, week: 604_800 };
const MONTHS = { month: 1, quarter: 3, year: 12 };
const MARKS = { birth: "Topic born", drift: "Drift alarm" };

// What the address asks of a timeline.
const zoomOf = ({ by, since, until }) => ({ by, since, until, max_periods: MOST_STEPS });
const zoomControls = () => controls(choice("by", { Auto: null, Day: "day", Week: "week", Month: "month" }), periodFields());

function nextStart(start, by) {
  const date = new Date(1000 * start);
  return by in MONTHS ? date.setUTCMonth(date.getUTCMonth() + MONTHS[by]) / 1000 : start + SECONDS[by];
}

function periodName(start, by) {
  const text = minute(start);
  if (by === "quarter") return `${text.slice(0, 4)} Q${Math.ceil(text.slice(5, 7) / 3)}`;
  return by in MONTHS ? text.slice(0, by === "year" ? 4 : 7) : SECONDS[by] < SECONDS.day ? text.slice(5) : day(start);
}

// Every period from the first of these starts to the last, the empty ones too.
function stepsOver(times, by) {
  const [starts, last] = [[], times.reduce((a, b) => Math.max(a, b))];
  for (let start = times.reduce((a, b) => Math.min(a, b)); start <= last; start = nextStart(start, by)) starts.push(start);
  if (starts.length > STEP_LIMIT) throw new Fault("bad", `That would be ${count(starts.length)} steps: choose a longer one, or a shorter period.`);
  const places = new Map(starts.map((start, place) => [start, place]));
  const spread = (at, values, empty = 0) => {
    const all = starts.map(() => empty);
    at.forEach((time, index) => (all[places.get(time)] = values[index]));
    return all;
  };
  return { starts, by, spread, end: nextStart(last, by), nameOf: (place) => periodName(starts[place], by) };
}

const stepsOf = ({ series, by }) => stepsOver(series.flatMap(({ times }) => [times[0], times.at(-1)]), by);
const oneOf = (by) => (/^\d/.test(by) ? by : `one ${by}`);
const stepNote = (steps) => ` Each step is ${oneOf(steps.by)}, in UTC.${steps.end ? " Drag across a chart to zoom in." : ""}`;

function noHistory(timeline) {
  const { since, until } = route().given;
  if (since || until) return note("There is no post in this period.");
  return note(timeline.undated ? "These posts have no dates, so there is no history to draw." : "There is no history yet.");
}

function marksOf(events, steps) {
  return events.filter(({ kind, time }) => kind in MARKS && time >= steps.starts[0] && time < steps.end).map((event) => {
    const place = steps.starts.findLastIndex((start) => start <= event.time) + 0.5;
    const mark = h(`span.mark.${event.kind}`, { style: `left: ${((100 * place) / steps.starts.length).toFixed(2)}%` });
    mark.dataset.tip = `${minute(event.time)}\n${event.detail}`;
    return mark;
  });
}

function markKey(rows) {
  const isUsed = ([kind]) => rows.some(([, plot]) => plot.querySelector(`.${kind}`));
  return Object.entries(MARKS).filter(isUsed).map(([kind, name]) => h("span.key", h(`span.mark.${kind}`), name));
}

function volumeRow(steps, posts, { labels = [], events = [], colour, kind = "volume" } = {}) {
  const tipAt = (x) => `${plural(posts[x], "post")}\n${labels[x] ?? ""}`;
  const name = quiet(`Posts, up to ${count(largest(posts))} in ${oneOf(steps.by)}`);
  return [name, strip(kind, steps, bars(posts, colour), tipAt, marksOf(events, steps))];
}

// The topics with the highest peaks, in the order in which they peaked.
function highestPeaks(rows, totals) {
  const typical = sum(totals) / totals.filter(Boolean).length; // added to each total, so that a step with few posts makes no peak
  const peaked = rows.map((row) => {
    const heights = row.posts.map((posts, x) => posts / (totals[x] + typical));
    const peak = largest(heights);
    return { ...row, peak, when: heights.indexOf(peak) };
  });
  return peaked.sort((a, b) => b.peak - a.peak).slice(0, TOPIC_ROWS).sort((a, b) => a.when - b.when);
}

// `rows` have id, label, subject, and for each step posts and labels. Chatter is added up, and comes last.
function shareChart(steps, rows, totals, events = []) {
  const [subjects, chatter] = [true, false].map((is) => rows.filter((row) => row.subject === is));
  const shown = highestPeaks(subjects, totals);
  const sharesOf = (posts) => posts.map((number, x) => (100 * number) / (totals[x] || 1));
  const lines = shown.map((row) => ({ ...row, name: topicLink(row), shares: sharesOf(row.posts) }));
  const top = largest(lines.flatMap((line) => line.shares));
  const strips = lines.map(({ id, name, shares, labels }) => {
    const tipAt = (x) => `${percent(shares[x])} of ${plural(totals[x], "post")}\n${labels[x] ?? ""}`;
    return [name, strip("heat", steps, heat(shares, top), tipAt, marksOf(events.filter((event) => event.topic === id), steps))];
  });
  const rest = sharesOf(totals.map((_, x) => sum(chatter.map((row) => row.posts[x]))));
  const all = [
    volumeRow(steps, totals, { colour: "var(--faint)", events: events.filter((event) => event.topic == null) }),
    ...strips,
    chatter.length > 0 && [
      quiet(`Chatter, up to ${percent(largest(rest))}`),
      strip("low", steps, bars(rest, "var(--faint)"), (x) => `${percent(rest[x])} of the posts have no subject`),
    ],
  ].filter(Boolean);
  const which = shown.length < subjects.length ? `the ${shown.length} topics with the highest peaks` : "each topic";
  return timeChart(steps, all, markKey(all), heatScale(top), `The share of ${which}.`, stepNote(steps));
}

// The largest subjects of each period, by the words of that period's own posts; the latest first.
function leadersTable(steps, rows, totals) {
  const subjects = rows.filter((row) => row.subject);
  const leader = (rank) => (x) => {
    const row = subjects.toSorted((a, b) => b.posts[x] - a.posts[x])[rank];
    return row?.posts[x] > 0 && [topicLink({ id: row.id, label: row.labels[x] }), quiet(` ${percent((100 * row.posts[x]) / totals[x])}`)];
  };
  const cells = {
    From: (x) => h("span.unbroken", steps.nameOf(x)),
    "#Posts": (x) => count(totals[x]),
    "Largest topic": leader(0),
    "?Second": leader(1),
    "?Third": leader(2),
  };
  return pagedTable("periods", steps.starts.map((_, x) => x).filter((x) => totals[x]).reverse(), cells, "There are none.");
}

// The steps, rows and totals that the two above take.
function topicRows(timeline, topics) {
  const steps = stepsOf(timeline);
  const { since, until } = route().given;
  const rows = timeline.series.map(({ id, label, times, posts, labels }) => ({
    id,
    // The lifetime label may not be true of a part of the stream, so there its busiest step names a row.
    label: since || until ? labels[posts.indexOf(largest(posts))] : label,
    subject: topics.get(id)?.subject ?? true,
    posts: steps.spread(times, posts),
    labels: steps.spread(times, labels, null),
  }));
  return [steps, rows, steps.starts.map((_, x) => sum(rows.map((row) => row.posts[x])))];
}

function postsOverTime(timeline, events = []) {
  const [series] = timeline.series;
  if (!series) return noHistory(timeline);
  const steps = stepsOf(timeline);
  const labels = steps.spread(series.times, series.labels, null);
  const rows = [volumeRow(steps, steps.spread(series.times, series.posts), { labels, events, kind: "tall" })];
  return timeChart(steps, rows, markKey(rows), stepNote(steps));
}

// Gives a function that draws one series by its id, on the axis that they all share.
function sparklines(timeline) {
  const [series, steps] = [byId(timeline.series), timeline.series.length && stepsOf(timeline)];
  return (id) => series.has(id) && sparkline(steps.spread(series.get(id).times, series.get(id).posts));
}

const sparklinesOf = async (kind, items, span = {}) =>
  sparklines(items.length ? await source.timeline({ kind, id: items.map(({ id }) => id), max_periods: SPARK_STEPS, ...span }) : { series: [] });
