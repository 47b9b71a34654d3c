// The pages' building blocks. Strings only ever become text nodes, so users' text stays text.

export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  return put(element, children);
}

/** Replaces an element's children. Lists are flattened, and `false` and `null` are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export const stack = (...children) => el("div", { class: "stack" }, children);
export const columns = (...children) => el("div", { class: "columns" }, children);
export const row = (...children) => el("div", { class: "row" }, children);
export const card = (title, ...children) => el("section", { class: "card" }, el("h2", {}, title), children);
export const badge = (text, tone = "") => el("span", { class: `badge ${tone}` }, text);

/** What stands between backticks is shown as code. */
export const withCode = (text) => text.split("`").map((part, n) => (n % 2 ? el("code", {}, part) : part));
export const note = (text, tone = "") => el("p", { class: `note ${tone}` }, withCode(text));

export function tiles(figures) {
  const tile = ([name, value]) => el("div", { class: "card" }, el("dt", {}, name), el("dd", {}, value));
  return el("dl", { class: "tiles" }, Object.entries(figures).map(tile));
}

export function table(header, rows, kind = "") {
  const line = ([first, ...rest]) => [el("th", { scope: "row" }, first), rest.map((cell) => el("td", {}, cell))];
  const head = el(
    "thead",
    {},
    el(
      "tr",
      {},
      header.map((name) => el("th", { scope: "col" }, name)),
    ),
  );
  const body = el(
    "tbody",
    {},
    rows.map((cells) => el("tr", {}, line(cells))),
  );
  return el("div", { class: "scrolls" }, el("table", { class: kind }, head, body));
}

/** `entries` are pairs of a name and a number. */
export function ranking(names, measure, entries, format) {
  const most = Math.max(...entries.map(([, value]) => value)) || 1;
  const line = ([name, value]) => {
    const filled = el("span");
    filled.style.width = `${Math.max(0, (100 * value) / most)}%`;
    return [name, el("span", { class: "bar" }, filled), format(value)];
  };
  return table([names, "", measure], entries.map(line), "ranking long-names");
}

/** A labelled text box with a button. */
export function search(label, action, attributes, onSubmit) {
  const input = el("input", {
    id: `field-${label.replaceAll(" ", "-")}`,
    required: "",
    autocomplete: "off",
    ...attributes,
  });
  const submit = (event) => {
    event.preventDefault();
    onSubmit(input.value);
  };
  return el("form", { class: "row", submit }, el("label", { for: input.id }, label), input, el("button", {}, action));
}

const newest = new WeakMap();

/** Shows what `load` gives, or why it failed. Of overlapping loads the last one begun wins. */
export function fill(element, load) {
  const loading = load().catch((error) => note(error.message, "warning"));
  newest.set(element, loading);
  if (!element.firstChild) put(element, note("Loading…"));
  element.ariaBusy = "true";
  loading.then((content) => {
    if (newest.get(element) === loading) put(element, content).ariaBusy = "false";
  });
  return element;
}
