// The overview, and the states in which there is nothing else to show.
"use strict";

const ROWS = 8;
const EVENT_TONES = { birth: "good", waking: "good", drift: "bad", swap_refused: "warn", retraining_failed: "warn" };
// Trends are far more common, and have their own card.
const EVENT_KINDS = ["birth", "merge", "dormancy", "waking", "drift", "swap", "swap_refused", "retraining_failed", "restore"];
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

const storyTimeline = (stories) => (stories.length ? source.timeline("story", stories.map(({ id }) => id)) : { series: [] });

async function trendingCard(trends, topicTimeline, now) {
  const timelines = [topicTimeline, await storyTimeline(trends.filter((trend) => trend.kind === "story"))];
  const history = sparklines(...timelines.map((timeline) => latestOf(timeline, now)));
  const cells = {
    "": (trend) => tag(trend.kind, trend.kind),
    "Rising now": (trend) => subjectLink(trend.kind, trend),
    "?Lately": (trend) => history(trend.kind, trend.id),
    "#Posts": (trend) => count(trend.posts),
    "#Expected": (trend) => count(trend.expected),
  };
  return card("Trending", table(trends, cells, "Nothing is rising above its usual share just now."));
}

function eventTable(events, topics, ifEmpty) {
  const about = (event) => event.kind === "drift" && topics.has(event.topic) && h("span.quiet", ` ${topics.get(event.topic).label}`);
  const target = (event) => (event.story != null ? ["stories", event.story] : ["topics", event.topic]);
  const cells = {
    When: (event) => h("span.unbroken", day(event.time)),
    "?Kind": (event) => tag(event.kind.replaceAll("_", " "), EVENT_TONES[event.kind]),
    What: (event) => (target(event)[1] == null ? event.detail : [link(...target(event), event.detail), about(event)]),
  };
  return table(events.slice(-ROWS).reverse(), cells, ifEmpty);
}

async function overview(status) {
  const [topics, timeline, events, trends] = await Promise.all([
    source.topics(), source.timeline("topic"), source.events(EVENT_KINDS), source.trending(),
  ]);
  return [
    h("h1.unseen", { tabIndex: -1 }, "Overview"),
    streamFigures(status),
    card("Topics over time", topicsOverTime(timeline, topics, events)),
    columns(
      await trendingCard(trends.slice(0, ROWS), timeline, Date.parse(status.clock) / 1000),
      card("Latest events", eventTable(events, byId(topics), "No topic has been born or merged, and no alarm has gone off.")),
    ),
  ];
}
