// A placement: stages against resources, folded pairs and the even-stage budget.

import { element, formatCount, formatNumber, insertBreaks, note, section, table, tableRow } from "./dom.js";
import { formatDemand, formatEntries, getBlock, indexBy, indexParts } from "./data.js";
import { pipelines, renderBlock, report } from "./data.js";
import { renderComparison } from "./comparison.js";
import { renderArrowGroup } from "./keyboard.js";
import { renderLegend } from "./legend.js";
import { renderDividedTables, renderFixedSplits } from "./tables.js";

/** @param {Gauge | null} load */
function renderGauge(load) {
  if (!load) return null;
  const { used, limit, over } = load;
  const state = over ? "over" : used === 0 ? "unused" : used === limit ? "full" : "partial";
  const bar = element(`span.gauge.${state}`, [used, element("small", `/${limit}`)]);
  bar.style.setProperty("--utilization", `${Math.min(100, (100 * used) / (limit || 1))}%`);
  return bar;
}

/** @param {Content} content */
const renderRowHeading = (content) => element("th", content, { scope: "row" });

/** @param {Layout} layout */
function renderFoldedPairs({ folds }) {
  if (folds.length === 0) return null;
  const rows = report.resources.map(({ name }, index) => {
    const loads = folds.map((pair) => renderGauge(pair.loads[index]));
    return loads[0] && tableRow(renderRowHeading(name), ...loads);
  });
  const headings = ["stages", ...folds.map((pair) => pair.stages.join("+"))];
  return section("Folded pairs", element("div.wide", table("folds", headings, rows)));
}

/** @param {Layout} layout */
function renderEvenStages({ even_stages: budgets }) {
  const lines = budgets.map((budget) => {
    const which = budget.stages.length > 0 && `: ${budget.stages.join(", ")}`;
    return element("p.budget", [renderGauge(budget), ` even stages use ${budget.resource}`, which]);
  });
  return lines.length > 0 && section("Even-stage budget", lines);
}

/** @type {(names: string[], draw: (name: string) => HTMLElement) => Content} */
function renderByPipeline(names, draw) {
  // The spaces keep names apart in copied text.
  const spaced = (/** @type {string} */ name) => [draw(name), " "];
  if (pipelines.length < 2) return names.map(spaced);
  const groups = [...indexBy(names, (name) => [getBlock(name).pipeline])];
  groups.sort(([a], [b]) => pipelines.indexOf(a) - pipelines.indexOf(b));
  return groups.map(([name, members]) =>
    element("div.pipeline", [element("small", name), element("div", members.map(spaced))]),
  );
}

/** A block, or the part that a divided table has in one stage.
 * @type {(name: string, part?: Part) => HTMLElement} */
function renderPlacedBlock(name, part) {
  const [block, button] = [getBlock(name), renderBlock(name)];
  const entries = block.entries !== null && formatEntries(block.entries);
  if (part) button.append(" ", element("small.part-size", `${formatNumber(part.entries)} of ${entries}`));
  button.title = [!part && entries, formatDemand(part ?? block), block.source].filter(Boolean).join("\n");
  return button;
}

/** Each resource's column is as wide as the longest word of its name, or as its longest load.
 * @param {Layout} layout */
function computeColumnWidths({ rows }) {
  return report.resources.map(({ name, per_stage: limit }, index) => {
    const word = name.split(/(?<=[._])/).reduce((maximum, word) => Math.max(maximum, word.length), 0);
    const load = rows.reduce((maximum, row) => Math.max(maximum, row.loads[index].used), limit);
    return `${Math.max(0.44 * Math.min(word, 16) + 0.85, 0.45 * `${load}/${limit}`.length + 1.1)}rem`;
  });
}

/** @param {Layout} layout */
function renderStageRows(layout) {
  const [atFault, suspects] = [new Set(layout.at_fault), new Set(layout.suspects.map((suspect) => suspect.name))];
  const parts = indexParts(layout);
  const partners = new Map(
    layout.folds.flatMap(({ stages: [a, b] }) => [
      [a, b],
      [b, a],
    ]),
  );
  const chipStages = report.chip_stages ?? Infinity;
  /** @type {(kind: string, text: string) => HTMLElement} */
  const divider = (kind, text) =>
    element(`tr.${kind}`, element("td.blocks", text, { colspan: `${report.resources.length + 2}` }));
  return layout.rows.map(({ stage, blocks, groups, loads }, index) => {
    const next = index === 0 ? 0 : layout.rows[index - 1].stage + 1;
    const empty = next === stage - 1 ? `stage ${next} is empty` : `stages ${next} to ${stage - 1} are empty`;
    const partner = partners.get(stage);
    const fold = partner !== undefined && element("small", ` ⇄${partner}`, { title: `folded with stage ${partner}` });
    const buttons = renderByPipeline(blocks, (name) => {
      const part = parts.get(name)?.find((part) => part.stage === stage);
      const button = renderPlacedBlock(name, part);
      button.classList.toggle("suspect", suspects.has(name));
      button.classList.toggle("fault", atFault.has(name));
      return button;
    });
    const shared = groups
      .map((groupIndex) => report.groups[groupIndex])
      .map((group) => `${group.name}: ${formatDemand(group)}`);
    return [
      next < stage && divider("note", empty),
      next <= chipStages &&
        chipStages <= stage &&
        divider("edge", `the chip ends here, after ${formatCount(chipStages, "stage")}`),
      tableRow(
        renderRowHeading(element("span.number", [stage, fold])),
        ...loads.map((load, column) =>
          element(`td.load`, renderGauge(load), { style: `width: var(--column-${column})` }),
        ),
        element("td.blocks", [buttons, shared.map((text) => element("small.group", text))]),
      ),
    ];
  });
}

/** @param {Layout} layout */
function renderStageTable(layout) {
  const resources = report.resources.map(({ name, shared }) => [
    insertBreaks(name),
    shared && element("small", " on one path"),
  ]);
  const tableElement = table("stages", ["stage", ...resources, "blocks"], renderStageRows(layout));
  const headings = tableElement.querySelectorAll("th");
  computeColumnWidths(layout).forEach((width, column) => {
    tableElement.style.setProperty(`--column-${column}`, width);
    headings[column + 1].style.width = width;
  });
  // Beside the loads, the blocks need space for two of the longest names and their pipeline's.
  const longest = report.blocks.reduce((maximum, { name }) => Math.max(maximum, name.length), 0);
  tableElement.style.setProperty("--names", `${Math.max(16, 0.9 * longest + 6)}rem`);
  headings[resources.length + 1].classList.add("blocks");
  return tableElement;
}

/** Tab reaches the details panel from the last list here, so that must be the one with the marks.
 * @param {Layout | null} layout */
export function renderPlacement(layout) {
  if (report.blocks.length === 0) return section("Stages", note("The program has no blocks, so it needs no stage."));
  if (!layout) {
    const why = report.lower_bound === null ? "There is no placement to show." : "A longer --time-limit may find one.";
    const names = report.blocks.map((block) => block.name);
    const buttons = renderByPipeline(names, (name) => renderPlacedBlock(name));
    return [
      renderLegend(null),
      renderFixedSplits(),
      section("Blocks without a placement", note(why), renderArrowGroup("Blocks", buttons)),
    ];
  }
  const stages = section("Stages", renderArrowGroup("Stages", renderStageTable(layout)));
  return [
    renderLegend(layout),
    renderComparison(),
    renderFoldedPairs(layout),
    renderEvenStages(layout),
    renderDividedTables(layout),
    renderFixedSplits(),
    stages,
  ];
}
