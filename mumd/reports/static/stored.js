// The views' questions, answered from the data inside a report.
"use strict";

const answers = JSON.parse(document.getElementById("answers").textContent);
const people = answers.users.sort((a, b) => b.posts - a.posts);
const userPages = new Map([...people.map((one) => [nameOf(one), one.page]), ...people.map((one) => [one.user, one.page])]);
const storyPages = byId([...answers.stories, ...answers.storyPages]);

// The larger answers are gzipped JSON in base64.
function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const storedTimelines = unpack(answers.timelines);
const pageOf = (user) => unpack(userPages.get(user) ?? missing(`This report has no page for ${user}.`));
const has = (text, part) => text.toLowerCase().includes(part);
const descending = (name) => (a, b) => (a[name] === b[name] ? 0 : b[name] == null || a[name] > b[name] ? -1 : 1);
const ORDERS = {
  name: (a, b) => nameOf(a).localeCompare(nameOf(b)),
  ...Object.fromEntries(["posts", "latest", "started", "peaked"].map((name) => [name, descending(name)])),
};

function listed(items, { sort, limit, offset = 0 }) {
  return Object.assign(items.toSorted(ORDERS[sort] ?? (() => 0)).slice(offset, offset + limit), { total: items.length });
}

const overlaps = (start, end, { since, until }) => !(since && !(end > secondsOf(since))) && !(until && !(start < secondsOf(until)));

// A report holds the timeline by several units, finest first. A period at either end of a span is shown whole.
async function storedTimeline({ kind, id, by, max_periods, ...span }) {
  const within = (timeline) => ({
    ...timeline,
    series: timeline.series.filter((one) => one.kind === kind && (!id || id.includes(one.id))).flatMap((one) => {
      const isKept = one.times.map((time) => overlaps(time, nextStart(time, timeline.by), span));
      const [times, posts, labels] = [one.times, one.posts, one.labels].map((values) => values.filter((_, place) => isKept[place]));
      return times.length ? { ...one, times, posts, labels } : [];
    }),
  });
  const timelines = (await storedTimelines).filter((timeline) => !by || timeline.by === by).map(within);
  const fits = (timeline) => new Set(timeline.series.flatMap((one) => one.times)).size <= max_periods;
  return timelines.find(fits) ?? timelines.at(-1) ?? missing(`This report has no timeline by ${by}.`);
}

const source = {
  made: answers.made,
  hasUser: (user) => userPages.has(user),
  hasStory: (id) => storyPages.has(id),
  status: async () => answers.status,
  topics: async () => answers.topics,
  topic: async (id) => answers.topicPages[id],
  themes: async () => answers.themes,
  stories: async ({ q = "", active, topic, ...asked }) => listed(answers.stories.filter((story) =>
    has([story.label, ...story.words].join(" "), q.trim().toLowerCase()) && (!active || story.active)
    && (topic == null || story.topics.includes(Number(topic)))
    && overlaps(secondsOf(story.started), secondsOf(story.latest) + 1, asked)), asked),
  story: async (id) => storyPages.get(id) ?? missing(`This report has no page for story ${id}.`),
  trending: async () => answers.trending,
  events: async (kinds) => answers.events.filter((event) => kinds.includes(event.kind)),
  timeline: storedTimeline,
  associations: async (topic) => answers.associations.filter((pair) => topic == null || [pair.topic, pair.other].includes(topic)),
  audience: async (topic) => answers.audiences[topic],
  groups: async () => answers.groups,
  members: async (group, asked) => listed(people.filter((person) => person.group === group), asked),
  groupHistory: async () => answers.groupHistory,
  groupMap: async () => answers.groupMap,
  search: async ({ q, ...asked }) => {
    const part = q.replace(/^@/, "").toLowerCase();
    const rank = (one) => (one.user === q || nameOf(one).toLowerCase() === part ? 0 : nameOf(one).toLowerCase().startsWith(part) ? 1 : 2);
    return listed(people.filter((one) => has(nameOf(one), part) || has(one.user, part)).sort((a, b) => rank(a) - rank(b)), asked);
  },
  profile: async (user) => (await pageOf(user)).profile,
  history: async (user) => (await pageOf(user)).history,
  similar: async (user) => (await pageOf(user)).similar,
  compare: async () => missing("A report cannot compare: use the dashboard, or mumd compare."),
};
