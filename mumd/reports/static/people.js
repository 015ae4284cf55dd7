// Users and their groups.
"use strict";

const USERS_FOUND = 25;
const TOPICS_COMPARED = 12;

const groupColour = (id) => PALETTE[id % PALETTE.length];
const groupName = (id) => [swatch(groupColour(id)), groupLink(id)];
const PERSON = {
  User: personLink,
  "?Group": (person) => (person.group == null ? "–" : groupName(person.group)),
  "#Posts": (person) => count(person.posts),
};

function audienceTable(audience) {
  const highest = Math.max(...audience.map((member) => member.share));
  const share = (member) => bar(member.share / highest, percent(member.share));
  return table(audience, { ...PERSON, "#On this topic": share }, "Nobody with enough posts has written on it.");
}

// One node for the page's life, so that typing is never interrupted.
const searchBox = h("input", { type: "search", placeholder: "Find a user by name or id", ariaLabel: "Find a user" });

async function userList() {
  const prefix = searchBox.value.trim();
  const found = await source.search(prefix, USERS_FOUND);
  const scope = source.made && note("A report has pages only for its most active and most typical users.");
  return [
    heading(null, "Users"),
    searchBox,
    card(prefix ? "Found" : "Most active", table(found, PERSON, `No user's name starts with ${prefix}.`), scope),
  ];
}

function interestTable(profile) {
  const weight = (topic) => Math.max(topic.share, topic.recent);
  const chosen = new Set([...profile.topics].sort((a, b) => weight(b) - weight(a)).slice(0, TOPICS_COMPARED));
  const [shown, rest] = [true, false].map((is) => profile.topics.filter((topic) => chosen.has(topic) === is));
  const highest = Math.max(...shown.map(weight));
  const cells = {
    Topic: (topic) => subjectLink("topic", topic),
    "#Lifetime": (topic) => bar(topic.share / highest, percent(topic.share)),
  };
  if (profile.latest) cells["#Recent"] = (topic) => h("span.recent", bar(topic.recent / highest, percent(topic.recent)));
  const remainder = `And ${percent(sum(rest.map((topic) => topic.share)))} in ${plural(rest.length, "smaller topic")}.`;
  return [table(shown, cells), rest.length > 0 && note(remainder)];
}

async function userPage(name) {
  const [profile, similar, groups] = await Promise.all([source.profile(name), source.similar(name), source.groups()]);
  const likeness = (other) => bar(other.similarity, other.similarity.toFixed(2));
  const group = byId(groups).get(profile.group);
  return [
    heading(profile.handle ? `User ${profile.user}` : "User", nameOf(profile)),
    group && h("p", groupName(group.id), `: ${group.label}`),
    figures({
      Posts: count(profile.posts),
      "Latest post": profile.latest && day(profile.latest),
      "Interests moved, from 0 to 1": profile.moved?.toFixed(2),
    }),
    columns(
      card("Lifetime against recent", interestTable(profile)),
      card("Similar users", table(similar, { ...PERSON, "#Similarity": likeness }, "Nobody shares a topic.")),
    ),
  ];
}

function mapChart(map, chosen) {
  const traces = map.groups.map(({ id }) => {
    const users = map.users.filter((user) => user.group === id);
    return {
      mode: "markers", name: `Group ${id}`,
      x: users.map((user) => user.x),
      y: users.map((user) => user.y),
      text: users.map(nameOf),
      customdata: users.map(({ user }) => (source.hasPage(user) ? addressOf("users", user) : "")),
      marker: { color: groupColour(id), size: 7, opacity: chosen === undefined || chosen === id ? 0.7 : 0.12 },
      hovertemplate: "%{text}<br>%{fullData.name}<extra></extra>",
    };
  });
  const annotations = map.groups.map(({ id, x, y }) => ({
    x, y, text: String(id), showarrow: false, borderpad: 3, borderwidth: 2, bordercolor: groupColour(id),
    bgcolor: themeColour("card"), font: { color: themeColour("ink") },
  }));
  const axes = { xaxis: { visible: false }, yaxis: { visible: false, scaleanchor: "x" } };
  const caption = `${plural(map.users.length, "sampled user")}, coloured by group. Near means alike; the axes mean nothing.`;
  return chart(caption, traces, { height: Math.min(420, innerWidth - 80), showlegend: false, annotations, ...axes });
}

function sizeChart(history) {
  if (history.length < 2) return note("The groups have been fitted only once.");
  const ids = [...new Set(history.flatMap((fit) => fit.groups.map((size) => size.group)))].sort((a, b) => a - b);
  const traces = ids.map((id) => ({
    type: "bar", name: `Group ${id}`, marker: { color: groupColour(id) },
    x: history.map((_, place) => place + 1),
    y: history.map((fit) => fit.groups.find((size) => size.group === id)?.share ?? 0),
    hovertext: history.map((fit) => minute(fit.time)),
    hovertemplate: "%{fullData.name}: %{y:.1f}%<br>%{hovertext}<extra></extra>",
  }));
  const ticks = history.map((_, place) => place + 1).filter((tick) => (history.length - tick) % Math.ceil(history.length / 5) === 0);
  return chart("Each group's share of the sampled users, each time the groups were fitted.", traces, {
    height: 280, barmode: "stack", showlegend: false,
    xaxis: { tickvals: ticks, ticktext: ticks.map((tick) => history[tick - 1].time?.slice(0, 10) ?? `fit ${tick}`) },
    yaxis: { ticksuffix: "%", range: [0, 100], fixedrange: true },
  });
}

function movesCard(history, chosen) {
  const moves = (history.at(-1)?.moves ?? []).filter((m) => chosen === undefined || [m.source, m.target].includes(chosen));
  const cells = {
    From: (move) => groupName(move.source),
    To: (move) => groupName(move.target),
    "#Sampled users": (move) => bar(move.users / moves[0].users, count(move.users)),
  };
  return card("Moves at the latest fit", table(moves.slice(0, ROWS), cells, "Nobody changed group."));
}

async function groupList() {
  const [groups, map, history] = await Promise.all([source.groups(), source.groupMap(), source.groupHistory()]);
  if (!groups.length) return [notice("No groups yet", h("p", "They are fitted once some users have profiles."))];
  const cells = {
    Group: (group) => h("span.unbroken", groupName(group.id)),
    "Set apart by": (group) => [
      group.label,
      h("div.quiet", group.members.slice(0, 3).map((name, place) => [place ? ", " : "Typical: ", userLink(name, name)])),
    ],
    "#Users": (group) => percent(group.share),
  };
  return [
    heading(null, "Groups"),
    columns(card("Map", mapChart(map)), card("Like-minded users", table(groups, cells))),
    columns(card("Sizes over time", sizeChart(history)), movesCard(history)),
  ];
}

async function groupPage(id) {
  const [groups, map, history, topics] = await Promise.all([
    source.groups(), source.groupMap(), source.groupHistory(), source.topics(),
  ]);
  const group = byId(groups).get(Number(id)) ?? missing(`There is no group ${id} now.`);
  const telling = group.topics.map((topic) => byId(topics).get(topic)).filter(Boolean);
  const about = card(
    `${percent(group.share)} of users`,
    h("h3", "Set apart by"), chips(telling.map((topic) => subjectLink("topic", topic))),
    h("h3", "Typical members"), chips(group.members.map((name) => userLink(name, name))),
  );
  return [
    heading(`Group ${group.id}`, group.label),
    columns(card("Map", mapChart(map, group.id)), about),
    movesCard(history, group.id),
  ];
}
