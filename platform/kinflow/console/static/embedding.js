// The tags' vectors as a map and as a dendrogram.

import { chart, colour, label, series } from "./charts.js";
import { el } from "./dom.js";

const HEIGHT = 560,
  CHARACTER_PIXELS = 7,
  LINE_PIXELS = 13;
const SIDES = [
  ["top center", 0, 1],
  ["bottom center", 0, -1],
  ["middle right", 1, 0],
  ["middle left", -1, 0],
];
const dotSize = (rank) => 6 + 8 / Math.sqrt(1 + rank / 3);
const named = (tag) => el("bdi", {}, `#${tag}`);

export function tagMap({ points }) {
  const [x, y] = ["x", "y"].map((axis) => scaled(points.map((point) => point[axis])));
  const draw = (width) => {
    const color = points.map(({ group }) => series(group)),
      hidden = { visible: false };
    const sides = labelSides(
      points,
      x.map((each) => ((each + 0.12) * (width - 20)) / 1.24),
      y.map((each) => (each * (HEIGHT - 16)) / 1.1),
      width - 20,
    );
    const dots = {
      x,
      y,
      mode: "markers+text",
      text: points.map(({ tag }, n) => (sides[n] ? label(tag) : "")),
      textposition: sides.map((side) => side ?? "top center"),
      textfont: { color: colour("text") },
      cliponaxis: false,
      marker: { color, opacity: 0.85, line: { width: 0 }, size: points.map((_, rank) => dotSize(rank)) },
      hovertext: points.map(({ tag }) => label(`#${tag}`, 60)),
      hoverinfo: "text",
    };
    return {
      traces: [dots],
      layout: { xaxis: { ...hidden, range: [-0.12, 1.12] }, yaxis: { ...hidden, range: [-0.05, 1.05] } },
    };
  };
  const numbers = () => [
    ["Tag", "Cluster"],
    points.toSorted((a, b) => a.group - b.group).map(({ tag, group }) => [named(tag), group + 1]),
    "long-names",
  ];
  return chart("Map of the most used tags", HEIGHT, draw, numbers);
}

function scaled(values) {
  const least = Math.min(...values),
    span = Math.max(...values) - least;
  return values.map((value) => (span ? (value - least) / span : 0.5));
}

/** A side for each label, most used tag first. One that has no room is left to the tooltip. */
function labelSides(points, across, up, width) {
  const taken = points.map((_, n) => ({ x: across[n], y: up[n], wide: 3, high: 3 }));
  const isFree = (box) =>
    box.x >= box.wide &&
    box.x + box.wide <= width &&
    taken.every(
      ({ x, y, wide, high }) => Math.abs(box.x - x) > box.wide + wide || Math.abs(box.y - y) > box.high + high,
    );
  return points.map(({ tag }, n) => {
    const wide = (CHARACTER_PIXELS * Math.min(tag.length, 22)) / 2,
      high = LINE_PIXELS / 2,
      gap = dotSize(n) / 2 + 3;
    const boxOn = ([, right, above]) => ({
      x: across[n] + right * (wide + gap),
      y: up[n] + above * (high + gap),
      wide,
      high,
    });
    const side = SIDES.find((side) => isFree(boxOn(side)));
    if (side) taken.push(boxOn(side));
    return side?.[0];
  });
}

export function dendrogram({ points, dendrogram: { leaves, places, distances } }) {
  const groupOf = new Map(points.map(({ tag, group }) => [tag, group])),
    rows = leaves.map((_, n) => n);
  const joined = (brackets) => brackets.flatMap((bracket) => [...bracket, null]);
  const draw = () => ({
    traces: [
      {
        x: joined(distances),
        y: joined(places),
        mode: "lines",
        line: { color: colour("edge"), width: 1.5 },
        hoverinfo: "skip",
      },
      {
        x: rows.map(() => 0),
        y: rows,
        mode: "markers",
        cliponaxis: false,
        marker: { size: 9, color: leaves.map((tag) => series(groupOf.get(tag))) },
        hovertext: leaves.map((tag) => label(`#${tag}`, 60)),
        hoverinfo: "text",
      },
    ],
    layout: {
      xaxis: { title: { text: "Cosine distance" }, rangemode: "nonnegative", zeroline: false },
      yaxis: {
        tickvals: rows,
        ticktext: leaves.map((tag) => label(tag)),
        tickfont: { color: colour("text") },
        ticklabelstandoff: 10,
        range: [leaves.length - 0.5, -0.5],
        showgrid: false,
        zeroline: false,
      },
    },
  });
  const firstJoin = (row) =>
    distances[places.findIndex((bracket, n) => [0, 3].some((end) => bracket[end] === row && !distances[n][end]))][1];
  const numbers = () => [
    ["Tag", "First joined at"],
    leaves.map((tag, row) => [named(tag), firstJoin(row).toFixed(3)]),
    "long-names",
  ];
  return chart("Dendrogram of the most used tags", HEIGHT, draw, numbers);
}
