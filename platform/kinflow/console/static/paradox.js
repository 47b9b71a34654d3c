// How a user compares with the people whom they follow, and who follow them.

import { card, el, note, table } from "./dom.js";
import { ago, madeAt, number, words } from "./format.js";

const TITLE = "Friendship paradox";
const COLUMNS = ["followees", "followers"].flatMap((side) => ["mean", "median"].map((statistic) => [side, statistic]));

// The others' figures are stored in single precision.
const isBelow = (own, theirs) => own !== null && theirs !== null && own * (1 + 1e-6) < theirs;

export function paradoxCard(paradox) {
  if (!paradox)
    return card(TITLE, note("It is not computed for this user. It needs follows, and then `kinflow refresh paradox`."));
  const cell = (own, theirs) =>
    isBelow(own, theirs) ? el("span", { class: "warning" }, `▲\u00a0${number(theirs)}`) : number(theirs);
  const line = (each) => [
    words(each.measure),
    number(each.own),
    ...COLUMNS.map(([side, statistic]) => cell(each.own, each[side][statistic])),
  ];
  const header = ["", "This user", ...COLUMNS.map(([side, statistic]) => `${words(side)}’ ${statistic}`)];
  return card(
    TITLE,
    verdict(paradox.measures),
    table(header, paradox.measures.map(line)),
    note(
      `▲ is more than this user has. The user’s own figures are current; the others’ were computed ${ago(madeAt(paradox.version))}.`,
    ),
  );
}

function verdict(measures) {
  const compared = measures.filter((each) => each.own !== null && each.followees.mean !== null);
  const [weak, strong] = ["mean", "median"].map(
    (statistic) => compared.filter((each) => isBelow(each.own, each.followees[statistic])).length,
  );
  const text = `This user has less than their followees’ mean on ${weak} of ${compared.length} measures (the weak paradox), and less than their median on ${strong} (the strong).`;
  return compared.length > 0 && el("p", {}, text);
}
