// Topics and their themes: the list, and a page for each topic.
"use strict";

const TOPIC_ORDERS = {
  share: (a, b) => b.share - a.share,
  recent: (a, b) => b.recent - a.recent,
  id: (a, b) => a.id - b.id,
};

const themeLink = (name) => link("topics", null, name, { theme: name });
const topicWords = (topic) => [topic.label, topic.recent_label, topic.theme, ...topic.words].join(" ").toLowerCase();

function themeTable(themes, header, hasRecent) {
  const top = largest(themes.flatMap((theme) => [theme.share, theme.recent]));
  const cells = { Theme: (theme) => themeLink(theme.name), [`#${header}`]: (theme) => bar(theme.share / top, percent(theme.share)) };
  if (hasRecent) cells["#Recent"] = (theme) => bar(theme.recent / top, percent(theme.recent), "second");
  return pagedTable("themes", themes, cells, "There are none yet.", 12);
}

async function topicList({ q = "", sort, theme }) {
  const [all, themes, timeline, pairs] = await Promise.all([
    source.topics(), source.themes(), source.timeline({ kind: "topic", max_periods: SPARK_STEPS }), source.associations(),
  ]);
  const isWanted = (topic) => topic.merged_into == null && (!theme || topic.theme === theme) && topicWords(topic).includes(q.trim().toLowerCase());
  const topics = all.filter(isWanted).sort(TOPIC_ORDERS[sort] ?? TOPIC_ORDERS.share);
  const [subjects, chatter] = [true, false].map((is) => topics.filter((topic) => topic.subject === is));
  const [history, top] = [sparklines(timeline), largest(topics.map((topic) => topic.share))];
  const cells = {
    "?Id": (topic) => h("span.unbroken", String(topic.id)),
    Topic: (topic) => [topicLink(topic), topic.state === "dormant" && [" ", tag("dormant")]],
    "#All posts": (topic) => bar(topic.share / top, percent(topic.share)),
    "?History": (topic) => history(topic.id),
    "?Lately about": (topic) => topic.recent > 0 && quiet(topic.recent_label),
    "#Recent": (topic) => percent(topic.recent),
  };
  const sorts = { "All posts": "share", Recent: "recent", Id: "id" };
  const together = pairTable(pairs, {
    Topic: (pair) => link("topics", pair.topic, pair.label),
    "Goes with": (pair) => link("topics", pair.other, pair.other_label),
  });
  return [
    heading(theme && "Theme", theme ?? "Topics"),
    searchBox("Find a topic by a word"),
    card(plural(subjects.length, "subject"), pagedTable("subjects", subjects, cells, "No topic was found.", PAGE_ROWS, sorts)),
    chatter.length > 0 && card(
      `Chatter: ${percent(sum(chatter.map((topic) => topic.share)))} of all posts`,
      note("These posts share a style or a ritual, not a subject."), pagedTable("chatter", chatter, cells, "", CARD_ROWS, sorts),
    ),
    !q && !theme && columns(card("Themes", themeTable(themes, "All posts", true)), card("Interests that go together most", together)),
  ];
}

function pairTable(pairs, cells) {
  const positive = pairs.filter((pair) => pair.correlation > 0).slice(0, 10);
  const correlation = (pair) => bar(pair.correlation, pair.correlation.toFixed(2));
  return table(positive, { ...cells, "#Correlation across users": correlation }, "None shows among these users.");
}

function lineage(topic, topics) {
  const relatives = { "Grew out of": topic.parent == null ? [] : [topic.parent], "Gave rise to": topic.children, "Took in": topic.absorbed };
  const links = (ids) => joined(ids.filter((id) => topics.has(id)).map((id) => topicLink(topics.get(id))), "; ");
  return Object.entries(relatives).map(([name, ids]) => ids.length > 0 && h("p", quiet(`${name}: `), links(ids)));
}

async function topicPage(id, given, status) {
  const topics = byId(await source.topics());
  const known = topics.get(Number(id)) ?? missing(`There is no topic ${id}.`);
  if (known.merged_into != null) {
    return [notice(known.label, h("p", `Topic ${id} has merged into `, topicLink(topics.get(known.merged_into)), "."))];
  }
  const own = source.events(EVENT_KINDS).then((events) => events.filter((event) => event.topic === known.id));
  const [topic, events, chart, stories, audience, pairs] = await Promise.all([
    source.topic(known.id),
    own,
    orRefusal(async () => postsOverTime(await source.timeline({ kind: "topic", id: [known.id], ...zoomOf(given) }), await own)),
    source.stories({ topic: known.id, limit: CARD_ROWS }),
    orRefusal(async () => audienceTable(await source.audience(known.id, given.active_days))),
    source.associations(known.id),
  ]);
  const partner = (pair) => (pair.topic === topic.id ? link("topics", pair.other, pair.other_label) : link("topics", pair.topic, pair.label));
  const periods = {
    From: (period) => h("span.unbroken", periodName(secondsOf(period.start), topic.by)),
    "#Posts": (period) => count(period.posts),
    Label: (period) => period.label,
  };
  const allStories = stories.total > stories.length && h("p.pager", link("stories", null, `All ${count(stories.total)}`, { topic: topic.id }));
  return [
    heading([`Topic ${topic.id}`, topic.state === "dormant" && "dormant", !topic.subject && "chatter, with no subject"].filter(Boolean).join(", "), topic.label),
    chips(topic.words),
    h("div",
      topic.theme && h("p", quiet("Theme: "), themeLink(topic.theme)),
      topic.recent > 0 && topic.recent_label !== topic.label && h("p", quiet("Lately about: "), topic.recent_label),
      lineage(topic, topics)),
    figures({
      "All posts": count(topic.posts),
      "Share of all posts": percent(topic.share),
      "Share of recent posts": percent(topic.recent),
      Born: topic.born && day(topic.born),
    }),
    card("Over time", zoomControls(), chart),
    columns(
      card("Typical posts", posts(topic.examples)),
      card("Its label, period by period", pagedTable("periods", topic.periods.toReversed(), periods, "Its posts have no dates.")),
    ),
    columns(
      card("Leading authors, by posts on it", audienceTable(topic.top_authors, "authors")),
      card("Audience, by share of their posts", activityChoice(status), audience),
    ),
    columns(
      card("Its largest stories", table(stories, storyCells(), "No story belongs to this topic."), allStories),
      card("Its audience also posts on", pairTable(pairs, { Topic: partner })),
    ),
    events.length > 0 && card("Events", eventTable(events)),
  ];
}
