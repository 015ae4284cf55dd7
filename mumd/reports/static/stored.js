// The views' questions, answered from the data inside a report.
"use strict";

const answers = JSON.parse(document.getElementById("answers").textContent);
const profiles = answers.users.map((page) => page.profile).sort((a, b) => b.posts - a.posts);
const userPages = new Map([
  ...answers.users.map((page) => [nameOf(page.profile), page]),
  ...answers.users.map((page) => [page.profile.user, page]),
]);

const pageOf = (user) => userPages.get(user) ?? missing(`This report has no page for ${user}.`);
const partnersOf = (topic) => answers.associations.filter((pair) => [pair.topic, pair.other].includes(topic));

const source = {
  made: answers.made,
  canDraw: () => true,
  hasPage: (user) => userPages.has(user),
  status: () => answers.status,
  topics: () => answers.topics,
  stories: () => answers.stories,
  story: (id) => answers.stories.find((story) => story.id === id) ?? missing(`There is no story ${id}.`),
  trending: () => answers.trending,
  events: (kinds) => answers.events.filter((event) => kinds.includes(event.kind)),
  timeline: (kind, ids) => ({
    ...answers.timeline,
    series: answers.timeline.series.filter((one) => one.kind === kind && (!ids || ids.includes(one.id))),
  }),
  associations: (topic) => (topic === undefined ? answers.associations : partnersOf(topic)),
  audience: (topic) => answers.audiences[topic],
  groups: () => answers.groups,
  groupHistory: () => answers.groupHistory,
  groupMap: () => answers.groupMap,
  search: (prefix, limit) => {
    const start = prefix.replace(/^@/, "").toLowerCase();
    return profiles.filter((one) => one.user === prefix || nameOf(one).toLowerCase().startsWith(start)).slice(0, limit);
  },
  profile: (user) => pageOf(user).profile,
  similar: (user) => pageOf(user).similar,
};
