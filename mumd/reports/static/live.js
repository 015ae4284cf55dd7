// The views' questions, put to the HTTP API.
"use strict";

const PATIENCE_MS = 30_000;

async function ask(path, parameters = {}) {
  const given = Object.entries(parameters).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one]));
  // Built on the origin, since fetch refuses an address that holds the password the page was opened with.
  const url = new URL(`api/${path}?${new URLSearchParams(given)}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new Fault("offline", "mumd does not answer at this address.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw new Fault({ 404: "unknown", 422: "unknown", 503: "away" }[response.status] ?? "offline", detail);
}

// A browser takes "." and ".." for folders, however they are encoded. The API ignores the @.
const userPath = (user) => `users/${/^\.\.?$/.test(user) ? "@" : ""}${encodeURIComponent(user)}`;

// plotly takes a second to start, so it waits until a view's text is on the screen. False if it did not come.
let plotlyLoad;
const loadPlotly = () => (plotlyLoad ??= new Promise((done) => {
  const onerror = () => { plotlyLoad = null; done(false); };
  document.head.append(Object.assign(document.createElement("script"), { src: "static/plotly.js", onload: () => done(true), onerror }));
}));

const source = {
  made: null,
  canDraw: loadPlotly,
  hasPage: () => true,
  status: () => ask("status"),
  topics: () => ask("topics", { merged: true }),
  stories: () => ask("stories"),
  story: (id) => ask(`stories/${id}`),
  trending: () => ask("trending"),
  events: (kind) => ask("events", { kind, limit: 1000 }),
  timeline: (kind, id) => ask("timeline", { kind, id }),
  associations: (topic) => ask("associations", { topic, limit: 20 }),
  audience: (topic) => ask(`topics/${topic}/audience`),
  groups: () => ask("groups"),
  groupHistory: () => ask("groups/history"),
  groupMap: () => ask("groups/map"),
  search: (prefix, limit) => ask("users", { prefix, limit }),
  profile: (user) => ask(userPath(user)),
  similar: (user) => ask(`${userPath(user)}/similar`),
};
