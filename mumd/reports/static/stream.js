// The overview, and the states in which there is nothing else to show.
"use strict";

const EVENT_TONES = { birth: "good", waking: "good", drift: "bad", swap_refused: "warn", retraining_failed: "warn" };
// All but "trending", which is far more common and has its own card.
const EVENT_KINDS = ["birth", "merge", "dormancy", "waking", "drift", "swap", "swap_refused", "retraining_failed", "restore"];
const LATELY = 10; // a trend's sparkline goes back this many times its window
const RATES_KEPT = 60;
const rates = [];

const rateOf = (status) => sum(status.workers.map((worker) => worker.posts_per_s));

function noteRate(status) {
  rates.splice(0, rates.push(rateOf(status)) - RATES_KEPT);
}

function streamFigures(status) {
  const lags = status.workers.map((worker) => worker.lag).filter((lag) => lag != null);
  const isRunning = !source.made && status.workers.length > 0;
  return figures({
    "Posts read": count(status.posts.read),
    Users: count(status.users),
    Topics: count(status.topics),
    Groups: count(status.groups),
    "Posts a second": source.made ? null : [isRunning ? count(rateOf(status)) : "–", isRunning && sparkline(rates)],
    "Lag, in posts": source.made ? null : lags.length ? count(sum(lags)) : "–",
  });
}

function beforeTheModel(status) {
  if (!status.posts.read) {
    const how = ["Start ", h("code", "mumd replay FILE"), " or ", h("code", "mumd run"), " on the same state."];
    return [notice("No data yet", h("p", status.workers.length ? "A worker is waiting for the first post." : how))];
  }
  const next = status.workers.length ? "Topics appear here as soon as it is trained." : "It needs more posts.";
  const held = `${plural(status.posts.waiting, "post")} held for the first model. ${next}`;
  return [notice("Warming up", h("p", held)), streamFigures(status)];
}

async function trendingCard(trends, clock) {
  const start = Math.min(...trends.map((trend) => secondsOf(trend.since ?? NaN)));
  const span = clock && Number.isFinite(start) ? { since: boundOf(start - LATELY * Math.max(secondsOf(clock) - start, SECONDS.minute)) } : {};
  const [topic, story] = await Promise.all(["topic", "story"].map((kind) => sparklinesOf(kind, trends.filter((trend) => trend.kind === kind), span)));
  const cells = {
    "?": (trend) => tag(trend.kind, trend.kind),
    "Rising now": (trend) => (trend.kind === "topic" ? topicLink : storyLink)(trend),
    "?Lately": (trend) => ({ topic, story })[trend.kind](trend.id),
    "#Recent posts": (trend) => count(trend.posts),
    "#?Expected": (trend) => count(trend.expected),
    "#All posts": (trend) => count(trend.total),
  };
  const remark = Number.isFinite(start) && note(`Recent posts are those since ${minute(start)}.`);
  return card("Trending", pagedTable("trends", trends, cells, "Nothing is rising above its usual share just now."), remark);
}

function eventTable(events, ifEmpty) {
  const cells = {
    When: (event) => h("span.unbroken", day(event.time)),
    "?Kind": (event) => tag(event.kind.replaceAll("_", " "), EVENT_TONES[event.kind]),
    What: (event) => (event.topic == null ? event.detail : link("topics", event.topic, event.detail)),
  };
  return pagedTable("events", Object.assign(events.toReversed().sort((a, b) => b.time - a.time || 0), { goesOn: events.goesOn }), cells, ifEmpty);
}

async function overview(given, status) {
  const overTime = async (topics, events) => {
    const timeline = await source.timeline({ kind: "topic", ...zoomOf(given) });
    if (!timeline.series.length) return noHistory(timeline);
    const table = topicRows(timeline, await topics);
    return [shareChart(...table, await events), h("h3", "What led each period, in its own words"), leadersTable(...table)];
  };
  const [topics, events] = [source.topics().then(byId), source.events(EVENT_KINDS)];
  const [chart, trending] = await Promise.all([
    orRefusal(() => overTime(topics, events)), source.trending().then((trends) => trendingCard(trends, status.clock)), topics, events,
  ]);
  return [
    h("h1.unseen", { tabIndex: -1 }, "Overview"),
    streamFigures(status),
    card("Topics over time", zoomControls(), chart),
    columns(trending, card("Latest events", eventTable(await events, "No topic has been born or merged, and no alarm has gone off."))),
  ];
}
