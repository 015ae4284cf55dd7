// The views' questions, put to the HTTP API.
"use strict";

const PATIENCE_MS = 30_000;
const RANKED = 50; // users fetched for a ranking
const FAULT_KINDS = { 401: "token", 404: "unknown", 422: "bad", 503: "away" };

// A list has the length of the whole as its `total`, and says whether it `goesOn`.
async function ask(path, values = {}) {
  // Built on the origin, since fetch refuses an address that holds the password the page was opened with.
  const url = new URL(`api/${path}${queryOf(values)}`, location.origin + location.pathname);
  const noAnswer = () => { throw new Fault("offline", "mumd does not answer at this address."); };
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(noAnswer);
  if (response.ok) {
    const [answer, { headers }] = [await response.json().catch(noAnswer), response];
    return Array.isArray(answer) ? Object.assign(answer, { total: Number(headers.get("X-Total-Count")), goesOn: headers.has("Link") }) : answer;
  }
  if (response.status === 401) throw new Fault("token", "The server no longer accepts this token. Give the new one as the password.");
  const { detail } = await response.json().catch(() => ({}));
  if (detail) throw new Fault(FAULT_KINDS[response.status] ?? "failed", detail);
  // A gateway's own error page means that mumd is not behind it.
  throw new Fault(response.status > 501 ? "offline" : "failed", `The server answered ${response.status}.`);
}

async function askAll(path, values = {}, offset = 0) {
  const page = await ask(path, { ...values, offset });
  return page.goesOn ? [...page, ...(await askAll(path, values, offset + page.length))] : page;
}

// A browser takes "." and ".." for folders, however they are encoded. The API ignores the @.
const userPath = (user) => `users/${/^\.\.?$/.test(user) ? "@" : ""}${encodeURIComponent(user)}`;

const source = {
  made: null,
  hasUser: () => true,
  hasStory: () => true,
  status: () => ask("status"),
  topics: () => askAll("topics", { merged: true }),
  topic: (id) => ask(`topics/${id}`),
  themes: () => askAll("themes"),
  stories: (values) => ask("stories", values),
  story: (id) => ask(`stories/${id}`),
  trending: () => askAll("trending"),
  events: (kind) => ask("events", { kind, limit: 1000 }),
  timeline: (values) => ask("timeline", values),
  associations: (topic) => ask("associations", { topic, limit: 20 }),
  audience: (topic, active_days) => ask(`topics/${topic}/audience`, { active_days, limit: RANKED }),
  groups: () => askAll("groups"),
  members: (group, values) => ask(`groups/${group}/members`, values),
  groupHistory: () => askAll("groups/history"),
  groupMap: () => ask("groups/map"),
  search: (values) => ask("users", values),
  profile: (user, values) => ask(userPath(user), values),
  history: (user, values) => ask(`${userPath(user)}/history`, values),
  similar: (user, active_days) => ask(`${userPath(user)}/similar`, { active_days, limit: RANKED }),
  compare: (values) => ask("compare", values),
};
