// Users: the search, a page for each, and comparisons.
"use strict";

const TOPICS_SHOWN = 12;
const THIN_MARGIN = 15; // percentage points, beyond which a profile carries a warning
const ACTIVE_DAYS = 30;

const PERSON = {
  User: personLink,
  "?Group": (person) => (person.group == null ? "–" : groupName(person.group)),
  "#All posts": (person) => count(person.posts),
};
const LISTED_PERSON = { ...PERSON, "#Latest post": (person) => day(person.latest) };

// A report holds only the answers for everyone.
const activityChoice = (status) =>
  !source.made && status.clock && controls(choice("active_days", { Anyone: null, [`Posted in the last ${ACTIVE_DAYS} days`]: `${ACTIVE_DAYS}` }));

function audienceTable(audience, name = "audience") {
  const top = largest(audience.map((member) => member.share));
  const cells = {
    User: personLink,
    "#Posts on it": (member) => count(member.topic_posts),
    "#?All their posts": (member) => count(member.posts),
    "#Share": (member) => bar(member.share / top, percent(member.share)),
  };
  return pagedTable(name, audience, cells, "Nobody with enough posts has written on it.", 10);
}

async function userList({ q = "", sort }) {
  const found = await source.search({ q: q.trim(), sort, ...askedPage() });
  const cells = found.some((person) => person.handle) ? { ...LISTED_PERSON, "#?Id": (person) => quiet(person.user) } : LISTED_PERSON;
  const sorts = { ...(q && { Match: "match" }), "All posts": "posts", User: "name", "Latest post": "latest" };
  return [
    heading(null, "Users"),
    searchBox("Find a user by any part of a name or id"),
    card(
      q ? `${count(found.total)} found` : plural(found.total, "user"),
      table(found, cells, q ? `No user's name or id contains ${q}.` : "There are none here.", sorts), pager(found.total),
      source.made && note("A report has pages only for its most active and most typical users."),
    ),
  ];
}

// `measure` is share or recent, and `label` names the label that is true of those posts.
function interestTable(profile, measure, label) {
  const ranked = profile.topics.filter((topic) => topic.subject && topic[measure] >= 0.05).sort((a, b) => b[measure] - a[measure]);
  const chatter = sum(profile.topics.filter((topic) => !topic.subject).map((topic) => topic[measure]));
  const shown = ranked.slice(0, TOPICS_SHOWN);
  const rest = 100 - chatter - sum(shown.map((topic) => topic[measure]));
  const rows = [
    ...shown.map((topic) => [link("topics", topic.id, topic[label]), topic[measure], measure === "share" ? "first" : "second"]),
    [quiet("Smaller topics"), rest, "none"],
    [quiet("Chatter, with no subject"), chatter, "none"],
  ].filter(([, share]) => share >= 0.05);
  const top = largest(shown.map((topic) => topic[measure]));
  return table(rows, { Topic: ([name]) => name, "#Share": ([, share, tone]) => (tone === "none" ? percent(share) : bar(share / top, percent(share), tone)) });
}

function interestsOverTime(history, profile) {
  if (!history.periods.length) return note("No post with a date is kept for this period.");
  const starts = history.periods.map((period) => secondsOf(period.start));
  const [steps, shares] = [stepsOver(starts, history.by), history.periods.map((period) => byId(period.topics))];
  if (source.made) steps.end = null; // a report cannot zoom in on a user
  const rows = profile.topics.map((topic) => ({
    ...topic,
    posts: steps.spread(starts, history.periods.map((period, x) => (period.posts * (shares[x].get(topic.id)?.share ?? 0)) / 100)),
    labels: steps.spread(starts, shares.map((topics) => topics.get(topic.id)?.label), null),
  })).filter((row) => row.posts.some(Boolean));
  const totals = steps.spread(starts, history.periods.map((period) => period.posts));
  return [shareChart(steps, rows, totals), h("h3", "What led each period, in its own words"), leadersTable(steps, rows, totals)];
}

function historyNote(status, since) {
  const isCut = status.history_since && !(since && secondsOf(since) >= secondsOf(status.history_since));
  return isCut && note(`History begins on ${day(status.history_since)}. Earlier posts count only in the lifetime profile.`);
}

async function userPage(name, { by, since, until, active_days }, status) {
  const [lifetime, similar, groups] = await Promise.all([
    source.profile(name),
    orRefusal(async () => {
      const cells = { ...PERSON, "#Similarity": (other) => bar(other.similarity, other.similarity.toFixed(2)) };
      if (!source.made) cells["#?"] = (other) => link("compare", null, "Compare", { a: name, b: other.user });
      return pagedTable("similar", await source.similar(name, active_days), cells, "Nobody shares a topic.", 10);
    }),
    source.groups(),
  ]);
  const isPeriod = !source.made && Boolean(since || until);
  const interests = await orRefusal(async () => {
    const [profile, history] = await Promise.all([isPeriod ? source.profile(name, { since, until }) : lifetime, source.history(name, { by, since, until })]);
    if (!profile.posts) return note("There is no post in this period.");
    const hasRecent = !isPeriod && profile.latest;
    return [
      figures({
        [isPeriod ? "Posts in this period" : "All posts"]: count(profile.posts),
        "Latest post": profile.latest && day(profile.latest),
        "Margin of error, at most": `±${profile.margin.toFixed(profile.margin < 10 ? 1 : 0)} points`,
        "Interests moved, 0 to 1": hasRecent ? profile.moved?.toFixed(2) : null,
      }),
      profile.margin > THIN_MARGIN && h("p.warning", `With only ${plural(profile.posts, "post")}, these shares say little about what this user will post.`),
      columns(
        card("Themes", themeTable(profile.themes, isPeriod ? "In this period" : "Lifetime", hasRecent)),
        card(isPeriod ? "Topics in this period" : "Lifetime topics", interestTable(profile, "share", "label")),
        hasRecent && card("Recent topics", interestTable(profile, "recent", "recent_label")),
        card("Most similar users, by lifetime shares", activityChoice(status), similar),
      ),
      card("Interests over time", !source.made && controls(choice("by", { Auto: null, Week: "week", Month: "month", Quarter: "quarter", Year: "year" })),
        interestsOverTime(history, profile), historyNote(status, since)),
    ];
  });
  const group = byId(groups).get(lifetime.group);
  return [
    heading(lifetime.handle ? `User ${lifetime.user}` : "User", nameOf(lifetime)),
    group && h("p", groupName(group.id), `: ${group.label}`),
    !source.made && controls(periodFields(), link("compare", null, "Compare with another user or period", { a: lifetime.user })),
    interests,
  ];
}

function contrastTable({ sides, topics }, side) {
  const rows = topics.filter((topic) => topic.subject && topic.side === side);
  const top = largest(topics.filter((topic) => topic.subject).flatMap((topic) => topic.shares));
  const cells = { Topic: (topic) => [topicLink(topic), topic.newborn && [" ", tag("born since")], !topic.clear && [" ", tag("may be chance")]] };
  sides.forEach(({ name }, place) => {
    cells[`#${name}${" ".repeat(place)}`] = (topic) => bar(topic.shares[place] / top, percent(topic.shares[place]), place ? "second" : "first");
  });
  return pagedTable(`side${side}`, rows, cells, "No topic.", 10);
}

async function comparePage({ a, b, first, second }) {
  const [users, periods] = [[a, b], [first, second]].map((values) => values.filter(Boolean));
  const text = (name, title, placeholder) => h("label", `${title} `, field(name, { type: "text", placeholder }));
  const result = !a || users.length + Math.max(periods.length - 1, 0) < 2 ? note("Name two users, or one user and two periods.") : await orRefusal(async () => {
    const comparison = await source.compare({ user: users, period: periods });
    const sizes = comparison.sides.map((side, place) => [`Posts: ${side.name}${" ".repeat(place)}`, count(side.posts)]);
    return [
      figures({ ...Object.fromEntries(sizes), "Distance, 0 to 1": comparison.distance.toFixed(2) }),
      columns(comparison.sides.map((side, place) => card(`More in ${side.name}`, contrastTable(comparison, place)))),
    ];
  });
  return [
    heading(null, "Compare"),
    controls(text("a", "User", "name or id"), text("b", "and user", "name or id")),
    controls(text("first", "Period", "2021"), text("second", "and period", "2022-01..2022-04")),
    result,
  ];
}
