// Topics and stories: their lists, and a page for each.
"use strict";

const STORIES_LISTED = 40;

async function topicList() {
  const [all, timeline, pairs] = await Promise.all([source.topics(), source.timeline("topic"), source.associations()]);
  const [topics, history] = [all.filter((topic) => topic.state !== "merged"), sparklines(timeline)];
  const cells = {
    "?Id": (topic) => h("span.unbroken", String(topic.id)),
    Topic: (topic) => [subjectLink("topic", topic), topic.state === "dormant" && [" ", tag("dormant")]],
    "?Words": (topic) => h("span.quiet", topic.words.slice(0, 8).join(" ")),
    "?History": (topic) => history("topic", topic.id),
    "#All posts": (topic) => bar(topic.share / topics[0].share, percent(topic.share)),
    "#Recent": (topic) => percent(topic.recent),
  };
  const together = pairTable(pairs, {
    Topic: (pair) => link("topics", pair.topic, pair.label),
    "Goes with": (pair) => link("topics", pair.other, pair.other_label),
  });
  return [
    heading(null, "Topics"),
    card("Lasting interests, largest first", table(topics, cells, "There are no topics yet.")),
    card("Interests that go together", together),
  ];
}

function pairTable(pairs, cells) {
  const positive = pairs.filter((pair) => pair.correlation > 0).slice(0, 10);
  const correlation = (pair) => bar(pair.correlation, pair.correlation.toFixed(2));
  return table(positive, { ...cells, "#Correlation across users": correlation }, "None shows among these users.");
}

async function topicPage(id) {
  const topics = byId(await source.topics());
  const topic = topics.get(Number(id)) ?? missing(`There is no topic ${id}.`);
  if (topic.merged_into != null) {
    const survivor = subjectLink("topic", topics.get(topic.merged_into));
    return [notice(topic.label, h("p", `Topic ${id} has merged into `, survivor, "."))];
  }
  const [timeline, events, stories, audience, pairs] = await Promise.all([
    source.timeline("topic", [topic.id]), source.events(EVENT_KINDS), source.stories(), source.audience(topic.id),
    source.associations(topic.id),
  ]);
  const own = events.filter((event) => event.topic === topic.id);
  const partner = (pair) => subjectLink("topic", topics.get(pair.topic === topic.id ? pair.other : pair.topic) ?? topic);
  const ownStories = stories.filter((story) => story.topics.includes(topic.id)).slice(0, 10);
  return [
    heading(`Topic ${topic.id}${topic.state === "dormant" ? ", dormant" : ""}`, topic.label),
    chips(topic.words),
    figures({
      Posts: count(topic.posts),
      "Of all posts": percent(topic.share),
      "Of recent posts": percent(topic.recent),
      Born: topic.born && day(topic.born),
      "Grew out of": topic.parent == null ? null : link("topics", topic.parent, `Topic ${topic.parent}`),
    }),
    card("Over time", postsOverTime(timeline, own)),
    columns(
      card("Audience", audienceTable(audience)),
      card("Stories", table(ownStories, storyCells(), "No story belongs to this topic.")),
    ),
    columns(
      card("Its audience also posts on", pairTable(pairs, { Topic: partner })),
      own.length > 0 && card("Events", eventTable(own, topics)),
    ),
  ];
}

function storyCells(more = {}) {
  return {
    Story: (story) => subjectLink("story", story),
    ...more,
    "#Posts": (story) => count(story.posts),
    "#?Peaked": (story) => day(story.peaked),
    "#Latest": (story) => day(story.latest),
  };
}

async function storyList() {
  const [stories, topics] = [await source.stories(), byId(await source.topics())];
  const parts = [true, false].map((active) => stories.filter((story) => story.active === active));
  const history = sparklines(await storyTimeline(parts.flatMap((part) => part.slice(0, STORIES_LISTED))));
  const cells = storyCells({
    "?Main topic": ({ topics: [main] }) => topics.has(main) && h("span.quiet", subjectLink("topic", topics.get(main))),
    "?History": (story) => history("story", story.id),
    "#?Authors": (story) => count(story.authors),
  });
  const listed = (title, part) => card(
    title,
    table(part.slice(0, STORIES_LISTED), cells, "There are none."),
    part.length > STORIES_LISTED && note(`The largest ${STORIES_LISTED} of ${count(part.length)}.`),
  );
  return [heading(null, "Stories"), listed("Running", parts[0]), listed("Ended", parts[1])];
}

async function storyPage(id) {
  const story = await source.story(/^\d+$/.test(id) ? Number(id) : missing(`There is no story ${id}.`));
  const [timeline, topics] = await Promise.all([source.timeline("story", [story.id]), source.topics()]);
  const own = story.topics.map((topic) => byId(topics).get(topic)).filter(Boolean);
  return [
    heading(`Story ${story.id}, ${story.active ? "running" : "ended"}`, story.label),
    chips(story.words),
    figures({
      Posts: count(story.posts),
      Authors: count(story.authors),
      Started: story.started && day(story.started),
      Peaked: story.peaked && day(story.peaked),
      "Latest post": story.latest && day(story.latest),
    }),
    card("Over time", postsOverTime(timeline, [])),
    columns(
      card("Topics of its posts", chips(own.map((topic) => subjectLink("topic", topic)))),
      card("Example posts, by id", story.examples.length ? chips(story.examples) : note("None is kept.")),
    ),
  ];
}
