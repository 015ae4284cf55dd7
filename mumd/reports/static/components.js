// What views are built from. Text only ever enters the page as text nodes.
"use strict";

const PAGE_ROWS = 25;
const CARD_ROWS = 8;

class Fault extends Error {
  constructor(kind, sentence) {
    super(sentence);
    this.kind = kind; // a key of FAULTS
  }
}

function missing(sentence) {
  throw new Fault("unknown", sentence);
}

// For a part of a view that depends on what was typed: a refusal takes its place, and the form stays.
async function orRefusal(draw) {
  try {
    return await draw();
  } catch (fault) {
    if (!["unknown", "bad"].includes(fault.kind)) throw fault;
    return h("p.note", { role: "alert" }, fault.message);
  }
}

// "p.note" is a p of class note. Children may be nested lists; null and false are left out.
function h(selector, properties, ...children) {
  if (properties?.constructor !== Object) return h(selector, {}, properties, ...children);
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const WHOLE_NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const count = (number) => WHOLE_NUMBERS.format(number);
const percent = (number) => `${number.toFixed(1)}%`;
const plural = (number, noun) => `${count(number)} ${noun}${Math.round(number) === 1 ? "" : "s"}`;
const isoOf = (time) => (typeof time === "number" ? new Date(1000 * time).toISOString() : time);
const secondsOf = (time) => (typeof time === "number" ? time : Date.parse(time) / 1000);
const day = (time) => (time == null ? "–" : isoOf(time).slice(0, 10));
const minute = (time) => (time == null ? "–" : isoOf(time).slice(0, 16).replace("T", " "));
const nameOf = (person) => person.handle ?? person.user;
const byId = (items) => new Map(items.map((item) => [item.id, item]));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);
const joined = (items, separator) => items.map((item, place) => [place > 0 && separator, item]);

const link = (view, id, text, values) => h("a", { href: addressOf(view, id, values) }, text);
const topicLink = ({ id, label }) => link("topics", id, label);
const storyLink = ({ id, label }) => (source.hasStory(id) ? link("stories", id, label) : label);
const personLink = (person) => (source.hasUser(person.user) ? link("users", person.user, nameOf(person)) : nameOf(person));
const groupLink = (id) => link("groups", id, `Group ${id}`);

const note = (...text) => h("p.note", text);
const quiet = (...text) => h("span.quiet", text);
const card = (title, ...children) => h("section.card", h("h2", title), children);
const columns = (...children) => h("div.columns", children);
const controls = (...children) => h("div.controls", children);
const tag = (text, tone = "plain") => h(`span.tag.${tone}`, text);
const chips = (items) => h("ul.chips", items.map((item) => h("li", item)));
const heading = (kind, title) => h("div", kind && h("p.kind", kind), h("h1", { tabIndex: -1 }, title));
const notice = (title, ...text) => h("section.card.notice", h("h1", { tabIndex: -1 }, title), text);

// A field shows the address's value of its name, and changes it.
const field = (name, properties) => h("input", { name, value: route().given[name] ?? "", ...properties });
const searchBox = (what) => field("q", { type: "search", placeholder: what, ariaLabel: what });

// Links, of which one is chosen. `options` has each text's value; null is the default.
function choice(name, options) {
  const current = route().given[name] ?? null;
  const option = ([text, value]) => h("a", { href: addressWith({ [name]: value }), ariaCurrent: value === current ? "true" : null }, text);
  return h("span.choice", Object.entries(options).map(option));
}

function periodFields() {
  const { since, until } = route().given;
  const date = (name, text, value) => h("label", text, field(name, { type: "date", value: value?.slice(0, 10) ?? "" }));
  const reset = (since || until) && h("a", { href: addressWith({ since: null, until: null }) }, "All time");
  return [date("since", "From ", since), date("until", "before ", until), reset];
}

function figures(values) {
  const pairs = Object.entries(values).filter(([, value]) => value != null);
  return h("dl.figures", pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))));
}

function bar(fraction, text, tone = "first") {
  const filled = h("span", { style: `width: ${(100 * Math.max(0, Math.min(fraction || 0, 1))).toFixed(1)}%` });
  return h(`span.bar.${tone}`, h("span.track", filled), h("span", text));
}

// Each key of `cells` is a header, after marks: "#" sets it to the right; "?" hides it on a narrow screen.
// `sorts` gives the order that a click on a header asks for; the first is the default.
function table(rows, cells, ifEmpty, sorts = {}) {
  if (!rows.length) return note(ifEmpty);
  const fields = Object.entries(cells).map(([key, cell]) => {
    const [, marks, header] = key.match(/^([#?]*)(.*)$/s);
    return { header, cell, classes: (marks.includes("#") ? ".number" : "") + (marks.includes("?") ? ".wide" : "") };
  });
  const order = route().given.sort ?? Object.values(sorts)[0];
  const title = (text) =>
    (Object.hasOwn(sorts, text) ? h("a", { href: addressWith({ sort: sorts[text] }), ariaCurrent: sorts[text] === order ? "true" : null }, text) : text);
  const head = h("tr", fields.map(({ header, classes }) => h(`th${classes}`, [title(header)])));
  const body = rows.map((row) => h("tr", fields.map(({ cell, classes }) => h(`td${classes}`, [cell(row)]))));
  return h("div.scroll", h("table", h("thead", head), h("tbody", body)));
}

// Says which part of a list is shown, and links to the rest. `name` is the page number's in the address.
function pager(total, size = PAGE_ROWS, name = "page", goesOn = false) {
  const [page, last] = [pageNumber(name), Math.max(Math.ceil(total / size), 1)];
  if (last === 1 && page === 1) return null;
  const to = (number, text) => h("a", { href: addressWith({ [name]: number }, true) }, text);
  const first = (page - 1) * size + 1;
  const shown = page > last ? `Only ${count(total)}` : `${count(first)} to ${count(Math.min(page * size, total))} of ${goesOn ? "the first " : ""}${count(total)}`;
  return h("p.pager", h("span", shown), page > 1 && to(Math.min(page - 1, last), "Previous"), page < last && to(page + 1, "Next"));
}

const askedPage = () => ({ limit: PAGE_ROWS, offset: (pageNumber() - 1) * PAGE_ROWS });

// A table of a list that has come whole.
function pagedTable(name, rows, cells, ifEmpty, size = CARD_ROWS, sorts = {}) {
  const first = (pageNumber(`${name}_page`) - 1) * size;
  return [table(rows.slice(first, first + size), cells, ifEmpty, sorts), pager(rows.length, size, `${name}_page`, rows.goesOn)];
}

function posts(examples) {
  const post = (one) => h("li", h("small", personLink(one), one.time != null && `, ${minute(one.time)}`), h("blockquote", { dir: "auto" }, one.text ?? quiet(`Post ${one.id}. Its text is not kept.`)));
  return examples.length ? h("ul.posts", examples.map(post)) : note("None is kept.");
}
