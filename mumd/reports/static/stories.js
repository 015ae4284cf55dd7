// Stories: the list, and a page for each.
"use strict";

function storyCells(more = {}) {
  return {
    Story: (story) => [storyLink(story), story.active && [" ", tag("running", "good")]],
    ...more,
    "#All posts": (story) => count(story.posts),
    "#Peaked": (story) => day(story.peaked),
  };
}

async function storyList({ q, since, until, active, topic, sort }) {
  const topics = byId(await source.topics());
  const found = await orRefusal(async () => {
    const stories = await source.stories({ q, since, until, active, topic, sort, ...askedPage() });
    const history = await sparklinesOf("story", stories);
    const cells = storyCells({
      "?Main topic": ({ topics: [first] }) => topics.has(first) && quiet(topicLink(topics.get(first))),
      "?History": (story) => history(story.id),
      "#?Authors": (story) => count(story.authors),
    });
    cells["#?Started"] = (story) => day(story.started);
    const sorts = { "All posts": "posts", Peaked: "peaked", Started: "started" };
    const title = `${count(stories.total)} ${stories.total === 1 ? "story" : "stories"}`;
    return card(title, table(stories, cells, "No story was found.", sorts), pager(stories.total));
  });
  const scope = topics.has(Number(topic)) && h("p", quiet("In the topic "), topicLink(topics.get(Number(topic))));
  return [
    heading(null, "Stories"),
    searchBox("Find a story by a word"),
    controls(choice("sort", { Largest: null, "By date": "peaked" }), choice("active", { All: null, Running: "true" }), periodFields(), scope),
    found,
  ];
}

async function storyPage(id, given) {
  const story = await source.story(/^\d+$/.test(id) ? Number(id) : missing(`There is no story ${id}.`));
  const [chart, topics] = await Promise.all([
    orRefusal(async () => postsOverTime(await source.timeline({ kind: "story", id: [story.id], ...zoomOf(given) }))),
    source.topics().then(byId),
  ]);
  const own = story.topics.map((topic) => topics.get(topic)).filter(Boolean);
  const authors = { Author: personLink, "#Posts in it": (author) => count(author.posts), "#First post": (author) => minute(author.first) };
  return [
    heading(`Story ${story.id}, ${story.active ? "running" : "ended"}`, story.label),
    story.id !== Number(id) && note(`Story ${id} has merged into this one.`),
    chips(story.words),
    own.length > 0 && h("p", quiet("Topics of its posts: "), joined(own.map(topicLink), "; ")),
    figures({
      "All posts": count(story.posts),
      Authors: count(story.authors),
      Started: story.started && day(story.started),
      Peaked: story.peaked && day(story.peaked),
      "Latest post": story.latest && day(story.latest),
    }),
    card("Over time", zoomControls(), chart),
    story.top_authors ? columns(
      card("Leading authors", table(story.top_authors, authors, "None is known.")),
      card("First authors", table(story.first_authors, authors, "None is known.")),
      card("Typical posts", posts(story.examples)),
    ) : note("A report has the authors and the examples of its largest stories only."),
  ];
}
