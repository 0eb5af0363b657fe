// A build: the moves that turn the compiler's placement into stagefit's.

import { element, formatCount, note, renderDisclosure, section, table, tableRow } from "./dom.js";
import { indexBy, indexStages, renderBlock, report } from "./data.js";
import { renderArrowGroup } from "./keyboard.js";

/** The blocks whose first part has another stage in stagefit's placement than in the compiler's, ordered by stage. */
function listMoves() {
  if (!report.given_is_compilers || !report.best) return [];
  const ownStages = indexStages(report.best);
  const moves = [...indexStages(report.given)].map(([name, [from]]) => ({
    name,
    from,
    to: ownStages.get(name)?.[0] ?? from,
  }));
  return moves.filter(({ from, to }) => from !== to).sort((a, b) => a.from - b.from || a.to - b.to);
}

/** Each move as text, such as "stage 7 to 6", by block. */
export const moveTexts = new Map(listMoves().map(({ name, from, to }) => [name, `stage ${from} to ${to}`]));

export function renderComparison() {
  const { given, best } = report;
  if (!given || !best || moveTexts.size === 0) return null;
  const title = `From the compiler's ${formatCount(given.stages, "stage")} to stagefit's ${best.stages}`;
  const rows = [...indexBy([...moveTexts], ([, text]) => [text])].map(([text, moves]) =>
    tableRow(
      text,
      moves.map(([name]) => [renderBlock(name), " "]),
    ),
  );
  const moves = renderArrowGroup("Moves", table("comparison", ["move", "blocks"], rows));
  const advice =
    best.stages < given.stages &&
    note(element("code", "stagefit optimize FILE.p4"), " looks for a compile that makes these moves.");
  return element("div.moves", section(title, advice, renderDisclosure("Blocks that move", moveTexts.size, moves)));
}
