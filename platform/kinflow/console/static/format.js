// Numbers and times for people.

const MISSING = "–";
const orMissing = (format) => (value) => (value == null ? MISSING : format(value));

const decimals = (size) => (size >= 100 ? 0 : size >= 10 ? 1 : size >= 1 ? 2 : 3);

export const number = orMissing((value) =>
  value.toLocaleString("en", { maximumFractionDigits: decimals(Math.abs(value)) }),
);
export const fixed = orMissing((value) => value.toFixed(3));
export const megabytes = (bytes) => `${number(Math.round(bytes / 1e6))} MB`;
export const words = (name) =>
  name
    .replaceAll("_", " ")
    .replace(/\bauc\b/, "AUC")
    .replace(/^./, (c) => c.toUpperCase());

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(1000 * seconds)} ms`;
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds < 2 * 3600) return `${Math.round(seconds / 60)} minutes`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} hours` : `${Math.round(seconds / 86400)} days`;
}

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  return seconds < 10 ? "just now" : `${duration(seconds)} ago`;
}

/** A version is named after the moment at which it was made. */
export const madeAt = (version) => version.replace(/^(....)(..)(..)-(..)(..)(..).*/, "$1-$2-$3T$4:$5:$6Z");

/** Only a certainty is shown as 0% or 100%. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}
