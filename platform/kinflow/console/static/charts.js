// Plotly in the page's colours. Every chart has its numbers in a table too, for keyboards and screen readers.

import { el, put, table } from "./dom.js";

// The mode bar has a button that sends a chart to Plotly's site.
const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false };
const drawers = new WeakMap();
const sizes = new ResizeObserver((entries) => entries.forEach(({ target }) => redraw(target)));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
  document.querySelectorAll("figure > [role=img]").forEach(redraw),
);

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const series = (number) => colour(`series-${number % 8}`);

/** Plotly reads tags such as <a> in any string, so users' text goes through this. */
export function label(text, most = 22) {
  const characters = [...text];
  const shown = characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
  return shown.replace(/[&<>$]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/**
 * `draw(width)` gives `{ traces, layout }`, and `numbers()` gives a table's header and rows.
 * The figure's `redraw()` asks both again.
 */
export function chart(description, height, draw, numbers) {
  const plot = el("div", { role: "img", "aria-label": description }),
    holder = el("div");
  plot.style.height = `${height}px`;
  const list = () => details.open && put(holder, table(...numbers()));
  const summary = el("summary", { "aria-label": `Show as a table: ${description}` }, "Show as a table");
  const details = el("details", { toggle: list }, summary, holder);
  drawers.set(plot, draw);
  sizes.observe(plot); // so it is first drawn once it is on the page
  return Object.assign(el("figure", {}, plot, details), { redraw: () => [redraw(plot), list()] });
}

function redraw(plot) {
  if (!plot.isConnected && plot.layout) {
    sizes.unobserve(plot);
    Plotly.purge(plot);
  }
  if (!plot.clientWidth) return;
  const { traces, layout } = drawers.get(plot)(plot.clientWidth);
  const axis = (own) => ({
    gridcolor: colour("line"),
    zerolinecolor: colour("edge"),
    automargin: true,
    fixedrange: true,
    ticklabelstandoff: 6,
    ...own,
  });
  const font = { family: getComputedStyle(plot).fontFamily, size: 12, color: colour("muted") };
  const themed = {
    width: plot.clientWidth,
    height: plot.clientHeight,
    margin: { l: 8, r: 12, t: 8, b: 8 },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    font,
    hoverlabel: { bgcolor: colour("page"), bordercolor: colour("edge"), font: { ...font, color: colour("text") } },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    showlegend: false,
    dragmode: false,
  };
  Plotly.react(plot, traces, { ...themed, ...layout, xaxis: axis(layout.xaxis), yaxis: axis(layout.yaxis) }, CONFIG);
}
