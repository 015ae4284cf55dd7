// Groups of like-minded users: the list, and a page for each.
"use strict";

const swatch = (id) => h("span.swatch", { style: `background: ${colourOf(id)}` });
const groupName = (id) => h("span.unbroken", swatch(id), groupLink(id));

function mapChart(map, groups, chosen) {
  const points = map.users.map((user) => ({
    ...user, colour: colourOf(user.group), title: nameOf(user),
    href: source.hasUser(user.user) ? addressOf("users", user.user) : null,
    opacity: chosen === undefined || chosen === user.group ? 0.7 : 0.12,
  }));
  const labels = map.groups.filter(({ id }) => byId(groups).has(id))
    .map((group) => ({ ...group, colour: colourOf(group.id), title: String(group.id), href: addressOf("groups", group.id) }));
  return scatter(points, labels, `${plural(points.length, "sampled user")}, coloured by group. Near means alike; the axes mean nothing.`);
}

function sizeChart(history) {
  if (history.length < 2) return note("The groups have been fitted only once.");
  const steps = { starts: history, nameOf: (x) => history[x].time?.slice(0, 10) ?? `Fit ${x + 1}` };
  const ids = [...new Set(history.flatMap((fit) => fit.groups.map((size) => size.group)))].sort((a, b) => a - b);
  let below = history.map(() => 0);
  const shapes = ids.flatMap((id) => {
    const shares = history.map((fit) => fit.groups.find((size) => size.group === id)?.share ?? 0);
    const layer = bars(shares, colourOf(id), below, 100);
    below = below.map((height, x) => height + shares[x]);
    return layer;
  });
  const tipAt = (x) => history[x].groups.map((size) => `Group ${size.group}: ${percent(size.share)}`).join("\n");
  const caption = "Each time the groups were fitted. The sample holds only users with several posts, so these are not the sizes above.";
  return timeChart(steps, [[quiet("Share of the sample"), strip("tall", steps, shapes, tipAt)]], caption);
}

function movesCard(history, chosen) {
  const moves = (history.at(-1)?.moves ?? []).filter((move) => chosen === undefined || [move.source, move.target].includes(chosen));
  const cells = {
    From: (move) => groupName(move.source),
    To: (move) => groupName(move.target),
    "#Sampled users": (move) => bar(move.users / moves[0].users, count(move.users)),
  };
  return card("Moves at the latest fit", pagedTable("moves", moves, cells, "Nobody changed group."));
}

async function groupList() {
  const [groups, map, history] = await Promise.all([source.groups(), source.groupMap(), source.groupHistory()]);
  if (!groups.length) return [notice("No groups yet", h("p", "They are fitted once some users have profiles."))];
  const cells = {
    Group: (group) => groupName(group.id),
    "Set apart by": (group) => [
      group.label,
      group.typical.length > 0 && h("div.quiet", "Typical: ", joined(group.typical.slice(0, 3).map(personLink), ", ")),
    ],
    "#?Users": (group) => count(group.users),
    "#Share": (group) => percent(group.share),
  };
  return [
    heading(null, "Groups"),
    columns(card("Like-minded users", table(groups, cells)), card("Map", mapChart(map, groups))),
    card("The sample over time", sizeChart(history)),
    movesCard(history),
  ];
}

async function groupPage(id, { sort }) {
  const groups = await source.groups();
  const group = byId(groups).get(Number(id)) ?? missing(`There is no group ${id} now.`);
  const [members, map, history, topics] = await Promise.all([
    source.members(group.id, { sort, ...askedPage() }), source.groupMap(), source.groupHistory(), source.topics().then(byId),
  ]);
  const about = card(
    `${plural(group.users, "user")}, ${percent(group.share)} of all`,
    h("h3", "Set apart by"), chips(group.topics.filter((topic) => topics.has(topic)).map((topic) => topicLink(topics.get(topic)))),
    h("h3", "Typical members"), chips(group.typical.map(personLink)),
  );
  const { "?Group": _, ...cells } = LISTED_PERSON;
  const list = table(members, cells, "There are none here.", { "All posts": "posts", User: "name", "Latest post": "latest" });
  const scope = source.made && members.total < group.users && note("A report lists only the members who have a page in it.");
  return [
    heading(`Group ${group.id}`, group.label),
    columns(about, card("Map", mapChart(map, groups, group.id))),
    card("Members", list, pager(members.total), scope),
    movesCard(history, group.id),
  ];
}
