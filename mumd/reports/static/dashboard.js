// Shows the view that the address names, and keeps it up to date without disturbing the reader.
"use strict";

const POLL_MS = 2000;
const REST = 5; // a slow view waits this many times as long as it took, before it is fetched again
const SETTLE_MS = 100;
// Each view's list, its page for one id, and the tab that it is under.
const VIEWS = new Map(Object.entries({
  "": [overview],
  topics: [topicList, topicPage],
  stories: [storyList, storyPage],
  groups: [groupList, groupPage],
  users: [userList, userPage],
  compare: [comparePage, null, "users"],
}));
const COMES_BACK = () => note("This page carries on by itself when it is back.");
const FAULTS = {
  unknown: { title: "Not found" },
  bad: { title: "This question has no answer" },
  failed: { title: "The server could not answer", state: ["Error", "bad"] },
  away: { title: "Redis is away", state: ["Redis away", "bad"], advice: COMES_BACK },
  offline: { title: "The server is away", state: ["Offline", "bad"], advice: COMES_BACK },
  // Asking again would open the browser's password prompt every few seconds.
  token: { title: "Sign in again", state: ["Signed out", "warn"], advice: () => h("p", h("button.reload", "Sign in")), isFinal: true },
};

const main = document.querySelector("main");
let latestTurn = 0;
let shownPath = null;
let [pollTimer, settleTimer] = [];

function stateOf(status) {
  if (source.made) return [`Report of ${day(source.made)}`, "plain"];
  if (!status.posts.read) return ["No data", "plain"];
  if (!status.epoch) return ["Warming up", "warn"];
  return status.workers.length ? ["Live", "good"] : ["Idle: no worker", "plain"];
}

async function currentView() {
  const { view, id, given } = route();
  let status;
  try {
    status = await source.status();
    noteRate(status);
    const [list, page] = VIEWS.get(view) ?? missing(`There is no page ${view}.`);
    const nodes = !status.epoch ? beforeTheModel(status) : await (id && page ? page(id, given, status) : list(given, status));
    return { state: stateOf(status), clock: status.clock, nodes };
  } catch (fault) {
    if (!(fault instanceof Fault)) throw fault;
    const { title, state, advice, isFinal } = FAULTS[fault.kind];
    const nodes = [notice(title, h("p", fault.message), advice?.())];
    return { state: state ?? (status ? stateOf(status) : FAULTS.failed.state), clock: status?.clock, nodes, isFinal };
  }
}

// Makes a node's children like the wanted ones by changing as little as it can, so that focus and typing survive.
function morph(parent, wanted) {
  const present = [...parent.childNodes];
  wanted.forEach((node, place) => {
    const old = present[place];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName || old.name !== node.name) old.replaceWith(node);
    else if (node.nodeType !== Node.TEXT_NODE) update(old, node);
    else if (old.data !== node.data) old.data = node.data;
  });
  for (const old of present.slice(wanted.length)) old.remove();
}

function update(old, node) {
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (node.plot) old.plot = node.plot;
  if (old.matches("input:not(:focus)")) old.value = node.value;
  morph(old, [...node.childNodes]);
}

async function show() {
  const [turn, started] = [++latestTurn, performance.now()];
  let view;
  clearTimeout(pollTimer);
  try {
    view = await currentView();
    if (turn === latestTurn) draw(view);
  } finally {
    if (turn === latestTurn && !source.made && !view?.isFinal) poll(Math.max(POLL_MS, REST * (performance.now() - started)));
  }
}

function draw({ state, clock, nodes }) {
  const { path, view, given } = route();
  const [isNewPage, isNewAddress] = [path !== shownPath, main.dataset.shown !== location.hash];
  morph(document.getElementById("state"), [tag(...state)]);
  document.getElementById("clock").textContent = clock ? `Stream time ${minute(clock)} UTC` : "";
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#/${VIEWS.get(view)?.[2] ?? view}` ? "page" : null;
  }
  if (isNewPage) main.replaceChildren();
  morph(main, nodes.flat().filter(Boolean));
  const [title, box] = ["h1", "input[type=search]"].map((selector) => main.querySelector(selector));
  document.title = [box && given.q, title.textContent, source.made ? "mumd report" : "mumd"].filter(Boolean).join(" · ");
  if (isNewPage) (view === "users" && box ? box : title).focus({ preventScroll: true });
  if (isNewAddress) scrollTo(0, history.state?.scroll ?? (isNewPage ? 0 : scrollY));
  [shownPath, main.dataset.shown] = [path, location.hash];
}

function poll(delay) {
  pollTimer = setTimeout(() => (document.hidden ? poll(POLL_MS) : show()), delay);
}

function rememberScroll() {
  if (main.dataset.shown === location.hash) history.replaceState({ scroll: scrollY }, "");
}

function onceSettled(action) {
  clearTimeout(settleTimer);
  settleTimer = setTimeout(action, SETTLE_MS);
}

// Typing replaces the address, so that Back does not go through every letter.
function enter({ name, value }) {
  history.replaceState(null, "", location.href.split("#")[0] + addressWith({ [name]: value }));
  return show();
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => {
  if (document.activeElement.matches("input")) document.activeElement.blur(); // it must take the address's value
  show();
});
addEventListener("scroll", () => onceSettled(rememberScroll));
addEventListener("resize", () => onceSettled(show));
addEventListener("click", ({ target }) => (target.matches("button.reload") ? location.reload() : rememberScroll()), true);
main.addEventListener("input", ({ target }) => target.type === "search" && enter(target));
main.addEventListener("change", ({ target }) => target.type !== "search" && enter(target));
addEventListener("keydown", async (event) => {
  const { key, target } = event;
  if (key === "Enter" && target.type === "search") {
    await show();
    main.querySelector("tbody a")?.click();
  } else if (key === "/" && !target.matches("input") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    const box = main.querySelector("input[type=search]");
    if (box) box.focus();
    else location.hash = "#/users";
  }
});
show();
