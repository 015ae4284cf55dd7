// Shows the view that the address names, and keeps it up to date without disturbing the reader.
"use strict";

const POLL_MS = 2000;
const REST = 5; // times as long as a view took, before it is fetched again
const VIEWS = new Map(Object.entries({
  topics: [topicList, topicPage],
  stories: [storyList, storyPage],
  groups: [groupList, groupPage],
  users: [userList, userPage],
}));
const FAULTS = {
  unknown: { title: "Not found" },
  away: { title: "Redis is away", state: ["Redis away", "bad"] },
  offline: { title: "The server is away", state: ["Offline", "bad"] },
};

const main = document.querySelector("main");
let latestTurn = 0;
let timer;

function route() {
  const [, view = "", ...rest] = location.hash.split("/");
  try {
    return { view, id: decodeURIComponent(rest.join("/")) };
  } catch {
    return { view, id: rest.join("/") };
  }
}

function stateOf(status) {
  if (source.made) return [`Report of ${day(source.made)}`, "plain"];
  if (!status.posts.read) return ["No data", "plain"];
  if (!status.epoch) return ["Warming up", "warn"];
  return status.workers.length ? ["Live", "good"] : ["Idle: no worker", "plain"];
}

async function currentView() {
  const { view, id } = route();
  let state;
  try {
    const status = await source.status();
    state = [...stateOf(status), status.clock];
    noteRate(status);
    if (!status.epoch) return [state, beforeTheModel(status)];
    const [list, page] = VIEWS.get(view) ?? [];
    return [state, await (!list ? overview(status) : id ? page(id) : list())];
  } catch (fault) {
    if (!(fault instanceof Fault)) throw fault;
    const known = FAULTS[fault.kind];
    const recovery = known.state && note("This page carries on by itself when it is back.");
    return [known.state ?? state ?? FAULTS.offline.state, [notice(known.title, h("p", fault.message), recovery)]];
  }
}

// Makes a node's children like the wanted ones by changing as little as it can: focus and zoom survive.
function morph(parent, wanted) {
  const present = [...parent.childNodes];
  wanted.forEach((node, place) => {
    const old = present[place];
    if (old === node) return;
    if (!old) parent.append(node);
    else if (old.figure && node.figure) Object.assign(old, { figure: node.figure, ariaLabel: node.ariaLabel });
    else if (node === searchBox || !old.cloneNode().isEqualNode(node.cloneNode())) old.replaceWith(node);
    else morph(old, [...node.childNodes]);
  });
  for (const old of present.slice(wanted.length)) old.remove();
}

const plots = new Set();

async function drawCharts() {
  if (main.querySelector(".chart") && !(await source.canDraw())) return;
  for (const plot of plots) if (!plot.isConnected && plots.delete(plot)) Plotly.purge(plot);
  for (const plot of main.querySelectorAll(".chart")) {
    const [wanted, isNew] = [JSON.stringify(plot.figure), !plots.has(plot)];
    if (plot.drawn === wanted) continue;
    plots.add(Object.assign(plot, { drawn: wanted }));
    await drawChart(plot, plot.figure.traces, plot.figure.layout);
    if (isNew) plot.on?.("plotly_click", ({ points: [point] }) => {
      location.hash = point.customdata || point.data.meta || location.hash;
    });
  }
}

async function show({ arriving = false } = {}) {
  const [turn, started] = [++latestTurn, performance.now()];
  clearTimeout(timer);
  try {
    const [[state, tone, clock], nodes] = await currentView();
    if (turn !== latestTurn) return;
    morph(document.getElementById("state"), [tag(state, tone)]);
    document.getElementById("clock").textContent = clock ? `Stream time ${minute(clock)} UTC` : "";
    if (arriving) main.replaceChildren();
    morph(main, nodes.filter(Boolean));
    if (arriving) arrive();
    await drawCharts();
    if (turn === latestTurn) main.dataset.shown = location.hash;
  } finally {
    if (turn === latestTurn && !source.made) poll(Math.max(POLL_MS, REST * (performance.now() - started)));
  }
}

function poll(delay) {
  timer = setTimeout(() => (document.hidden ? poll(POLL_MS) : show()), delay);
}

function arrive() {
  markPlace();
  scrollTo(0, 0);
  (searchBox.isConnected ? searchBox : main.querySelector("h1")).focus({ preventScroll: true });
}

function markPlace() {
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#/${route().view}` ? "page" : null;
  }
}

addEventListener("hashchange", () => show({ arriving: true }));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => show({ arriving: true }));
searchBox.addEventListener("input", () => show());
searchBox.addEventListener("keydown", async ({ key }) => {
  if (key !== "Enter") return;
  await show();
  main.querySelector("tbody a")?.click();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === searchBox || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  location.hash = "#/users";
  searchBox.focus();
});
markPlace();
show();
