// The address holds all that a view shows, so that Back, reload and a copied link lead to the same place.
"use strict";

// #/view/id?name=value
function route() {
  const [path, query = ""] = location.hash.split("?");
  const [, view = "", ...rest] = path.split("/");
  const given = Object.fromEntries(new URLSearchParams(query));
  try {
    return { path, view, id: decodeURIComponent(rest.join("/")), given };
  } catch {
    return { path, view, id: rest.join("/"), given };
  }
}

// Values that are empty are left out, and a list repeats its name.
function queryOf(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const query = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  return query && `?${query}`;
}

const addressOf = (view, id, values = {}) => `#/${view}${id == null ? "" : `/${encodeURIComponent(id)}`}${queryOf(values)}`;

// The present view with some values changed. Lists go back to their first pages, unless a page is being turned.
function addressWith(changes, isTurn = false) {
  const { path, given } = route();
  const kept = Object.entries(given).filter(([name]) => isTurn || !name.endsWith("page"));
  return (path || "#/") + queryOf({ ...Object.fromEntries(kept), ...changes });
}

const pageNumber = (name = "page") => Math.max(Number.parseInt(route().given[name], 10) || 1, 1);
