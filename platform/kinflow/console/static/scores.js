// A user's gender and age, and which kinds of evidence moved them.

import { chart, colour, series } from "./charts.js";
import { badge, card, columns, el, note, row } from "./dom.js";
import { ago, madeAt, percent } from "./format.js";

const KINDS = {
  words: "Own words and tags",
  links: "Number of links",
  accounts: "Accounts linked to",
  friends: "Friends",
  friends_of_friends: "Friends of friends",
};

export function scoreCards({ views, reasons, age_buckets }) {
  const scores = views.user_demographics.values,
    female = scores.p_female,
    version = scores.demographics_version;
  const genders = female === null ? null : [female, 1 - female];
  return columns(
    scoreCard("Gender", ["female", "male"], genders, scores.gender_source, reasons.gender, version),
    scoreCard("Age", age_buckets, scores.age_probs, scores.age_source, reasons.age, version),
  );
}

function scoreCard(title, classes, shares, source, reasons, version) {
  if (!shares)
    return card(title, note("None is served. There is no evidence or no trained model, or the user has ruled it out."));
  const likeliest = shares.indexOf(Math.max(...shares));
  const lead = source === "declared" ? classes[likeliest] : `${classes[likeliest]}: ${percent(shares[likeliest])}`;
  return card(
    title,
    row(el("span", { class: "lead" }, lead), badge(source, source === "declared" ? "good" : "warning")),
    distribution(title, classes, shares),
    el("h3", {}, "Why"),
    source === "declared"
      ? note("The user declared it, and a declared value always wins.")
      : why(title, reasons, version),
  );
}

function distribution(title, classes, shares) {
  const bars = {
    type: "bar",
    x: classes,
    y: shares,
    text: shares.map(percent),
    textposition: "outside",
    cliponaxis: false,
  };
  const draw = (width) => ({
    traces: [
      {
        ...bars,
        width: classes.length > 2 ? 0.75 : 0.4,
        marker: { color: series(0), cornerradius: 3 },
        textfont: { color: colour("text") },
        hoverinfo: "skip",
      },
    ],
    layout: {
      xaxis: { type: "category", showgrid: false, tickangle: 0, tickfont: { size: width < 380 ? 10 : 12 } },
      yaxis: { range: [0, 1.2], showticklabels: false, showgrid: false },
    },
  });
  const numbers = () => [[title, "Probability"], classes.map((name, n) => [name, percent(shares[n])])];
  return chart(`${title} distribution`, 150, draw, numbers);
}

function why(title, reasons, version) {
  if (!reasons) {
    return note(
      "No reasons are stored for this user. The default recipe works them out for the users that it finds when it " +
        "is trained: `kinflow train demographics`.",
    );
  }
  const steps = Object.entries(reasons.steps).filter(([, step]) => step !== null);
  const isWhole = steps.length === Object.keys(reasons.steps).length;
  const end = steps.reduce((sum, [, step]) => sum + step, reasons.start);
  const lines = [
    ["An average user", reasons.start, "absolute", percent(reasons.start)],
    ...steps.map(([kind, step]) => [KINDS[kind], step, "relative", points(step)]),
    ...(isWhole ? [["Score at training", end, "total", percent(end)]] : []),
  ];
  const [y, x, measure, text] = [0, 1, 2, 3].map((column) => lines.map((line) => line[column]));
  const draw = () => {
    const [increasing, decreasing, totals] = [series(2), series(1), colour("edge")].map((color) => ({
      marker: { color },
    }));
    const connector = { line: { color: colour("edge"), width: 1 } };
    const bars = { type: "waterfall", orientation: "h", x, y, measure, increasing, decreasing, totals, connector };
    // The bars' own labels would go to the left of a fall, and run into the names.
    const labels = {
      mode: "text",
      x: rightEnds(lines),
      y,
      text: text.map((each) => `\u00a0${each}`),
      textposition: "middle right",
    };
    return {
      traces: [bars, { ...labels, textfont: { color: colour("text") }, cliponaxis: false }],
      layout: {
        hovermode: false,
        margin: { l: 8, r: 44, t: 4, b: 8 },
        xaxis: { range: [0, 1], tickformat: ".0%", tickangle: 0 },
        yaxis: { range: [y.length - 0.5, -0.5], showgrid: false },
      },
    };
  };
  const numbers = () => [["Evidence", "Points"], y.map((name, n) => [name, text[n]])];
  return [
    note(
      `How each kind of evidence, added in turn, moved the chance of ${reasons.about}. Kinds overlap, and the earlier gets the credit.`,
    ),
    chart(`Why this ${title.toLowerCase()} score`, 30 + 27 * lines.length, draw, numbers),
    !isWhole &&
      note(
        "The rest comes from the people around this user. It is withheld: so few of them have declared this that it could point at one.",
        "warning",
      ),
    note(`Worked out when the model was trained, ${ago(madeAt(version))}. The score above also has the events since.`),
  ];
}

function rightEnds(lines) {
  let level = 0;
  return lines.map(([, value, measure]) =>
    measure === "relative" ? Math.max(level, (level += value)) : (level = value),
  );
}

function points(step) {
  const rounded = Math.round(100 * step);
  return rounded ? `${rounded > 0 ? "+" : "−"}${Math.abs(rounded)}` : "0";
}
