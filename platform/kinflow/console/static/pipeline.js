// The running pipeline, from its pulse, and the journal's dead letters.

import { ask } from "./api.js";
import { chart, series } from "./charts.js";
import { badge, card, columns, el, note, put, ranking, row, stack, table, tiles, withCode } from "./dom.js";
import { ago, duration, megabytes, number, words } from "./format.js";

const WINDOW_MS = 300_000,
  LEAST_WINDOW_MS = 30_000,
  GAP_MS = 5000,
  STALE_SECONDS = 15;
const samples = []; // they outlast a visit to another page

const isLive = (pulse) => Boolean(pulse) && pulse.phase !== "stopped" && pulse.age_seconds < STALE_SECONDS;
const totalLag = (pulse) => (Object.keys(pulse.lag).length ? Object.values(pulse.lag).reduce((a, b) => a + b) : null);

export function pipelinePage(_, left) {
  const [state, figures, shards, letters] = [el("div", { role: "status" }), stack(), stack(), stack()];
  const charts = [
    liveChart("Rate", "Events accepted a second", "rate", 0),
    liveChart("Lag", "Records that Kafka holds unread", "lag", 1),
    liveChart("Freshness", "Age in seconds of what is unpublished", "freshness", 2),
  ];
  const live = columns(charts);
  const body = stack(figures, live, columns(card("Shards", shards), card("Dead letters", letters)));
  let journal,
    journalAt = -Infinity;
  body.hidden = true;

  async function update() {
    const pulse = await ask("api/pulse");
    if (performance.now() - journalAt > 10_000) {
      [journal, journalAt] = [await ask("api/journal"), performance.now()];
      put(letters, deadLetters(journal));
    }
    const now = isLive(pulse) ? pulse : null;
    if (now) remember(now);
    putIfChanged(state, stateOf(pulse, journal));
    putIfChanged(figures, headline(now, journal));
    putIfChanged(shards, shardTable(now));
    [body.hidden, live.hidden] = [false, !samples.length];
    for (const each of charts) each.querySelector("figure").redraw();
  }

  (async () => {
    while (!left.aborted) {
      if (!document.hidden) {
        await update().catch((error) => {
          body.hidden = true; // its figures would pass for current ones
          putIfChanged(state, note(error.message, "warning"));
        });
      }
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  })();
  return [state, body];
}

/** So that a selection, a scroll position or a screen reader is not disturbed every second. */
function putIfChanged(element, content) {
  if (!element.firstChild?.isEqualNode(content)) put(element, content);
}

function remember(pulse) {
  const at = pulse.at / 1000,
    last = samples.at(-1);
  if (at <= last?.at) return;
  if (at - last?.at > GAP_MS) samples.push({ at: last.at + 1, isGap: true });
  samples.push({ at, rate: pulse.events_per_second, lag: totalLag(pulse), freshness: pulse.freshness_seconds });
  while (samples[0].at < at - WINDOW_MS) samples.shift();
}

function liveChart(title, meaning, measure, hue) {
  const draw = () => {
    const [x, y] = [
      samples.map(({ at }) => (at - samples.at(-1).at) / 1000),
      samples.map((each) => each[measure] ?? null),
    ];
    const line = { color: series(hue), width: 2 },
      hovertemplate = "%{y:,.3~f}<extra></extra>";
    const unread = { text: "No Kafka topic is being read", xref: "paper", yref: "paper", y: 1, showarrow: false };
    return {
      traces: [{ x, y, mode: "lines", line, hovertemplate }],
      layout: {
        hovermode: "x",
        xaxis: {
          range: [Math.min(x[0], -LEAST_WINDOW_MS / 1000), 0],
          ticksuffix: " s",
          hoverformat: ".0f",
          showgrid: false,
          zeroline: false,
        },
        yaxis: { range: [0, 1.15 * Math.max(...y) || 1], nticks: 5 },
        annotations: y.every((value) => value === null) ? [unread] : [],
      },
    };
  };
  const line = (sample) => [new Date(sample.at).toLocaleTimeString(), number(sample[measure])];
  const numbers = () => [
    ["Time", title],
    samples
      .filter((each) => !each.isGap)
      .slice(-10)
      .reverse()
      .map(line),
  ];
  return card(title, note(meaning), chart(`${title} since this page was opened`, 190, draw, numbers));
}

function stateOf(pulse, journal) {
  if (!isLive(pulse)) {
    const last = journal.events
      ? `The last commit was ${ago(journal.committed_at / 1000)}.`
      : "This home holds no events yet.";
    return row(badge("Not running"), note(`${last} Live charts appear here while \`kinflow run\` is up.`));
  }
  const outages = Object.keys(pulse.outage_seconds).filter((part) => pulse.outage_seconds[part] > 0);
  return row(
    badge(words(pulse.phase), pulse.phase === "running" ? "good" : "warning"),
    outages.map((part) => badge(`${words(part)} is unavailable`, "bad")),
    pulse.patience_seconds > 0 && pulse.stalled_seconds > pulse.patience_seconds && badge("Stalled", "bad"),
  );
}

function headline(pulse, journal) {
  return tiles({
    Events: number(Math.max(pulse?.events ?? 0, journal.events)),
    "Events a second": number(pulse && Math.round(pulse.events_per_second)),
    Lag: number(pulse && totalLag(pulse)),
    Freshness: pulse ? duration(pulse.freshness_seconds) : number(null),
    "Dead letters": number(journal.dead_letters),
  });
}

function shardTable(pulse) {
  if (!pulse?.shards.length) return note("No shard is loaded.");
  const line = (shard, n) => [
    n,
    ...[shard.users, shard.follows, shard.tags, shard.dirty_rows].map(number),
    megabytes(shard.bytes),
  ];
  return table(["Shard", "Users", "Follows", "Tags", "Rows to publish", "Memory"], pulse.shards.map(line));
}

function deadLetters({ causes, dead_letters }) {
  if (!causes.length) return note("No rejected record is waiting.");
  const rest = dead_letters - causes.reduce((sum, [, count]) => sum + count, 0);
  const entries = [...causes, ...(rest > 0 ? [["All other causes", rest]] : [])];
  const named = entries.map(([cause, count]) => [withCode(cause), count]);
  return [
    ranking("Cause", "Records", named, number),
    note("`kinflow dead-letters` shows the records, and replays them."),
  ];
}
