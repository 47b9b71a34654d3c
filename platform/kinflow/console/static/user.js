// One user: their scores, their friendship paradox, and everything that is served for them.

import { ask } from "./api.js";
import { card, columns, el, fill, note, search, stack, table, tiles } from "./dom.js";
import { ago, number, words } from "./format.js";
import { paradoxCard } from "./paradox.js";
import { scoreCards } from "./scores.js";

const HEADLINE = {
  user_graph: ["followers", "followees"],
  user_activity: ["posts", "likes_received", "comments_received"],
};
const SHOWN_APART = ["user_paradox"],
  MOST_NUMBERS = 7;

export function userPage(query) {
  const id = query.get("id") ?? "",
    found = stack(note("Give an id as your events spell it."));
  const lookUp = (id) => {
    history.pushState(null, "", `#user?${new URLSearchParams({ id })}`);
    fill(found, () => describe(id));
  };
  if (id) fill(found, () => describe(id));
  return [
    search(
      "User id",
      "Look up",
      { value: id, maxlength: 1024, spellcheck: false, ...(id ? {} : { autofocus: "" }) },
      lookUp,
    ),
    found,
  ];
}

async function describe(id) {
  const user = await ask(`api/user?${new URLSearchParams({ id })}`);
  const stored = Object.entries(user.views).filter(([, view]) => view.published_at);
  const hidden = user.hidden_views.length > 0 && note(`This token may not read ${user.hidden_views.join(", ")}.`);
  if (!stored.length) {
    const nobody = el("p", { role: "status" }, "Nothing is served for ", el("bdi", {}, `“${id}”`), ".");
    return [
      card("No features", nobody, note("Ids are exact: 7 and 007 are two users. An erased user has no features.")),
      hidden,
    ];
  }
  const counts = Object.entries(HEADLINE)
    .filter(([view]) => user.views[view])
    .flatMap(([view, names]) => names.map((name) => [words(name), number(user.views[view].values[name] ?? 0)]));
  return [
    tiles(Object.fromEntries(counts)),
    user.views.user_demographics && scoreCards(user),
    user.views.user_paradox && paradoxCard(user.paradox),
    columns(stored.filter(([name]) => !SHOWN_APART.includes(name)).map(viewCard)),
    hidden,
  ];
}

function viewCard([name, { values, meanings, published_at }]) {
  const line = ([feature, value]) => [el("span", { title: meanings[feature] }, feature), shown(value)];
  return card(
    el("code", {}, name),
    table(["Feature", "Value"], Object.entries(values).map(line), "long-values"),
    note(`Published ${ago(published_at)}.`),
  );
}

function shown(value) {
  if (!Array.isArray(value))
    return typeof value === "number" || value === null ? number(value) : el("bdi", {}, `${value}`);
  const isLong =
    value.length > MOST_NUMBERS && !value.every((item) => typeof item === "string" || Number.isInteger(item));
  const items = (isLong ? value.slice(0, 3) : value).map((item, n) => [n > 0 && ", ", shown(item)]);
  return [items, isLong && `, … (${value.length} numbers)`];
}
