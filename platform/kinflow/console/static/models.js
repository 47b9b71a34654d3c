// Each model's versions with their metrics, and the age and gender model's curves.

import { ask } from "./api.js";
import { chart, colour, series } from "./charts.js";
import { badge, card, columns, el, fill, note, put, row, stack, table } from "./dom.js";
import { ago, fixed, madeAt, number, words } from "./format.js";

const MODELS = {
  demographics: ["Age and gender", "kinflow train demographics"],
  hashtags: ["Hashtags", "kinflow train hashtags"],
  text: ["Scores of users’ text", "kinflow refresh text"],
  paradox: ["Friendship paradox", "kinflow refresh paradox"],
};
const CURVES = {
  roc: {
    title: "ROC",
    x: "false_positive",
    y: "true_positive",
    axes: ["False positive rate", "True positive rate"],
    mode: "lines",
  },
  calibration: {
    title: "Calibration",
    x: "predicted",
    y: "observed",
    axes: ["Predicted", "Observed"],
    mode: "lines+markers",
  },
};

export function modelsPage() {
  return fill(stack(), async () => {
    const models = await ask("api/models"),
      main = models.find(({ model }) => model === "demographics");
    if (!models.length) return note("This token may read no view that a model fills.");
    const others = models.filter((each) => each !== main).map(modelCard);
    return [
      main && el("div", { class: "beside" }, modelCard(main), main.versions.length > 0 && curvesCard(main)),
      columns(others),
    ];
  });
}

function modelCard({ model, promoted, versions }) {
  const [title, command] = MODELS[model];
  if (!versions.length) return card(title, note(`There is no version yet. \`${command}\` makes one.`));
  const line = (name, cell) => [name, ...versions.map(cell)];
  const metric = (value) => (Number.isInteger(value) ? number(value) : fixed(value));
  const names = new Set(versions.flatMap(({ metrics }) => Object.keys(metrics)));
  const rows = [
    line("State", ({ version }) => (version === promoted ? badge("serving", "good") : badge("not serving"))),
    line("Made", ({ version }) => ago(madeAt(version))),
    line("Recipe", ({ recipe }) => recipe),
    ...(versions.some(({ checks }) => checks.length) ? [line("Promotion checks", verdict)] : []),
    ...[...names].map((name) => line(words(name), ({ metrics }) => metric(metrics[name]))),
  ];
  return card(
    title,
    table(
      line("Version", ({ version }) => version),
      rows,
    ),
  );
}

function verdict({ checks }) {
  const failed = checks.filter((check) => !check.passed).map(({ measure, rival }) => `${measure} against ${rival}`);
  if (failed.length) return el("span", { class: "bad" }, `failed: ${failed.join("; ")}`);
  return checks.some((check) => check.own !== null) ? "passed" : "not measured";
}

function curvesCard({ promoted, versions }) {
  const shown = stack(),
    option = ({ version }) => el("option", version === promoted ? { selected: "" } : {}, version);
  const show = () => {
    const { curves } = versions[picker.selectedIndex];
    const plots =
      curves &&
      Object.keys(CURVES).map((kind) =>
        stack(el("h3", {}, CURVES[kind].title), curveChart(CURVES[kind], curves[kind])),
      );
    return put(
      shown,
      plots
        ? columns(plots)
        : note("This version was stored without curves. `kinflow train demographics` makes one with them."),
    );
  };
  const picker = el("select", { id: "version", change: show }, versions.map(option));
  return card("Age and gender on validation users", row(el("label", { for: picker.id }, "Version"), picker), show());
}

function curveChart({ title, x, y, axes, mode }, byLabel) {
  const curves = Object.entries(byLabel);
  if (!curves.length) return note("The validation users were too few for this curve.");
  const trace = ([name, curve], n) => ({
    name,
    x: curve[x],
    y: curve[y],
    mode,
    line: { color: series(n), width: 2, dash: n ? "dash" : "solid" },
    marker: { size: 7, symbol: n ? "square" : "circle" },
    hovertext: curve.users?.map((users) => `${number(users)} users`),
    hoverinfo: "x+y+text",
  });
  const axis = (text) => ({ title: { text }, range: [-0.02, 1.02], dtick: 0.2, hoverformat: ".2f", zeroline: false });
  const draw = () => {
    const diagonal = {
      type: "line",
      x0: 0,
      y0: 0,
      x1: 1,
      y1: 1,
      layer: "below",
      line: { color: colour("edge"), width: 1, dash: "dot" },
    };
    return {
      traces: curves.map(trace),
      layout: { showlegend: true, shapes: [diagonal], xaxis: axis(axes[0]), yaxis: axis(axes[1]) },
    };
  };
  const lines = ([name, curve]) => curve[x].map((value, n) => [name, fixed(value), fixed(curve[y][n])]);
  return chart(`${title} curves`, 360, draw, () => [["Label", ...axes], curves.flatMap(lines)]);
}
