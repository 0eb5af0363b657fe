// The tables that lie in more than one stage.

import { element, formatNumber, renderDisclosure, renderLongList } from "./dom.js";
import { formatEntries, getBlock, indexBy, indexParts, renderBlock, report } from "./data.js";
import { renderArrowGroup } from "./keyboard.js";

/** @type {<T>(title: string, tables: T[], draw: (table: T) => Content) => Content} */
const renderTableList = (title, tables, draw) =>
  tables.length > 0 &&
  element(
    "section.tables",
    renderDisclosure(title, tables.length, renderArrowGroup(title, renderLongList(tables, draw))),
  );

/** @param {Layout | null} layout */
export const renderDividedTables = (layout) =>
  renderTableList("Divided tables", [...indexParts(layout)], ([name, parts]) => [
    renderBlock(name),
    ` ${formatEntries(getBlock(name).entries ?? 0)}: `,
    element("span.note", parts.map(({ stage, entries }) => `${formatNumber(entries)} in stage ${stage}`).join("; ")),
  ]);

/** Those whose parts the program itself lists, each as a block. */
export function renderFixedSplits() {
  const tables = indexBy(report.blocks, (block) => (block.part ? [block.part.table] : []));
  return renderTableList("Tables with a fixed split", [...tables.values()], (parts) =>
    parts.map((part) => renderBlock(part.name)),
  );
}
