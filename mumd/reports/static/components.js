// What views are built from. Text only ever enters the page as text nodes.
"use strict";

class Fault extends Error {
  constructor(kind, sentence) {
    super(sentence);
    this.kind = kind; // unknown, away (Redis) or offline (the server)
  }
}

function missing(sentence) {
  throw new Fault("unknown", sentence);
}

// "p.note" is a p of class note. Children may be nested lists; null and false are left out.
function h(selector, properties, ...children) {
  if (!isRecord(properties)) return h(selector, {}, properties, ...children);
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const count = (number) => Math.round(number).toLocaleString("en");
const percent = (number) => `${number.toFixed(1)}%`;
const plural = (number, noun) => `${count(number)} ${noun}${Math.round(number) === 1 ? "" : "s"}`;
const isoOf = (time) => (typeof time === "number" ? new Date(1000 * time).toISOString() : time);
const day = (time) => (time == null ? "–" : isoOf(time).slice(0, 10));
const minute = (time) => (time == null ? "–" : isoOf(time).slice(0, 16).replace("T", " "));
const shortened = (text, length) => ([...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text);
const nameOf = (person) => person.handle ?? person.user;
const byId = (items) => new Map(items.map((item) => [item.id, item]));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

const addressOf = (view, id) => `#/${view}/${encodeURIComponent(id)}`;
const link = (view, id, text) => h("a", { href: addressOf(view, id) }, text);
const subjectLink = (kind, { id, label }) => link(kind === "topic" ? "topics" : "stories", id, label);
const userLink = (user, name) => (source.hasPage(user) ? link("users", user, name) : name);
const personLink = (person) => userLink(person.user, nameOf(person));
const groupLink = (id) => (id == null ? "–" : link("groups", id, `Group ${id}`));

const note = (...text) => h("p.note", text);
const card = (title, ...children) => h("section.card", h("h2", title), children);
const columns = (...children) => h("div.columns", children);
const tag = (text, tone = "plain") => h(`span.tag.${tone}`, text);
const chips = (items) => h("ul.chips", items.map((item) => h("li", item)));
const heading = (kind, title) => h("div", kind && h("p.kind", kind), h("h1", { tabIndex: -1 }, title));
const notice = (title, ...text) => h("section.card.notice", h("h1", { tabIndex: -1 }, title), text);

function figures(values) {
  const pairs = Object.entries(values).filter(([, value]) => value != null);
  return h("dl.figures", pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))));
}

function swatch(colour) {
  const node = h("span.swatch");
  node.style.background = colour;
  return node;
}

function bar(fraction, text) {
  const filled = h("span");
  filled.style.width = `${100 * Math.max(0, Math.min(fraction, 1))}%`;
  return h("span.bar", h("span.track", filled), h("span", text));
}

// Each key of `cells` is a header, with marks: "#" sets it to the right; "?" hides it on a narrow screen.
function table(rows, cells, ifEmpty) {
  if (!rows.length) return note(ifEmpty);
  const line = (tagName, content) =>
    h("tr", Object.entries(cells).map(([header, cell]) => {
      const classes = (header.includes("#") ? ".number" : "") + (header.includes("?") ? ".wide" : "");
      return h(tagName + classes, [content(header.replace(/[#?]/g, ""), cell)]);
    }));
  const body = rows.map((row) => line("td", (_, cell) => cell(row)));
  return h("div.scroll", h("table", h("thead", line("th", (header) => header)), h("tbody", body)));
}

// It is drawn once it is in the page. A point's customdata, if any, is the address that a click opens.
function chart(caption, traces, layout) {
  const plot = h("div.chart", { figure: { traces, layout }, role: "img", ariaLabel: caption });
  plot.style.height = `${layout.height ?? CHART_HEIGHT}px`; // so that nothing jumps when it is drawn
  return h("figure", plot, h("figcaption", caption));
}
