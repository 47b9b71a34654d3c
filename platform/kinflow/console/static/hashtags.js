// Recommendations for a caption, similar tags, trends, and the embedding.

import { ask } from "./api.js";
import { card, columns, el, fill, note, ranking, search, stack } from "./dom.js";
import { dendrogram, tagMap } from "./embedding.js";
import { fixed } from "./format.js";

const TOP = 8,
  TYPING_PAUSE_MS = 200;

const TOO_FEW_USERS = "There are none now. A tag is listed only once three users have posted it.";
const SIMILAR = { measure: "Cosine", format: fixed, empty: TOO_FEW_USERS };
const RECOMMENDED = { measure: "Score", format: chance, empty: TOO_FEW_USERS };
const TRENDING = {
  measure: "Rise",
  format: (rise) => `×${rise.toFixed(1)}`,
  empty: "No tag is above its usual rate now. That takes recent, dated posts, and three authors.",
};

/** Popular tags fill up a short answer, and were not scored. */
function chance(score) {
  return score === 0 ? "popular" : score < 0.001 ? "<0.001" : fixed(score);
}

export function hashtagsPage() {
  const similar = stack(note("Give a tag, or choose one from the trends."));
  const showSimilar = (tag) => {
    Object.assign(form.querySelector("input"), { value: tag }).focus(); // the chosen button is about to go
    fill(similar, async () => tagList(await ask("../tags/similar", { tags: [tag], top: TOP }), SIMILAR, showSimilar));
  };
  const form = search("Tag", "Find", { maxlength: 1024, spellcheck: false }, showSimilar);
  const trending = async () => tagList(await ask("../tags/trending", { top: TOP + 2 }), TRENDING, showSimilar);
  const embedding = async () => {
    const found = await ask("api/map");
    return [
      card(
        "Map of the embedding",
        note(`The ${found.points.length} most used tags, by t-SNE. Colours are clusters.`),
        tagMap(found),
      ),
      card(
        "Dendrogram",
        note(`The ${found.dendrogram.leaves.length} most used tags, joined by average linkage.`),
        dendrogram(found),
      ),
    ];
  };
  return [
    columns(
      captionCard(),
      card("Similar tags", form, similar),
      card("Trending", note("Posts now, over the tag’s usual rate."), fill(stack(), trending)),
    ),
    fill(columns(), embedding),
  ];
}

function captionCard() {
  let timer;
  const input = () => {
    clearTimeout(timer);
    timer = setTimeout(recommend, TYPING_PAUSE_MS);
  };
  const box = el("textarea", {
    id: "caption",
    rows: 2,
    maxlength: 2200,
    placeholder: "Sunset at the beach #travel",
    input,
  });
  const found = stack();
  const recommend = () =>
    fill(found, async () => {
      const { tags, prefix } = await ask("api/caption", { text: box.value.toWellFormed() });
      const add = (tag) => {
        const kept = prefix ? box.value.replace(/[#＃][^\s#＃]*$/, "") : box.value;
        box.value = `${kept.trimEnd()} #${tag} `.trimStart();
        box.focus();
        recommend();
      };
      const ranked = await ask("../tags/recommend", { tags, prefix, top: TOP });
      const basis = tags.length ? `Going with ${tags.map((tag) => `#${tag}`).join(" ")}.` : "Popular tags.";
      return [
        el(
          "p",
          { class: "note", role: "status" },
          basis,
          prefix && ` Completing #${prefix}.`,
          ranked.length > 0 && " Choose one to add it.",
        ),
        tagList(ranked, RECOMMENDED, add),
      ];
    });
  return card(el("label", { for: box.id }, "Caption"), box, recommend());
}

function tagList(ranked, { measure, format, empty }, choose) {
  if (!ranked.length) return note(empty);
  const button = (tag) => el("button", { class: "link", click: () => choose(tag) }, el("bdi", {}, `#${tag}`));
  return ranking(
    "Tag",
    measure,
    ranked.map(({ tag, score }) => [button(tag), score]),
    format,
  );
}
