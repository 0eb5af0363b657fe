// The column beside the stages: violations, the reason for the bound, and the longest chain.

import { element, formatCount, formatNumber, note, renderDisclosure, section, table, tableRow } from "./dom.js";
import { chainIsReason, formatAmounts, formatEntries, getBlock, listReasonBlocks, renderBlock } from "./data.js";
import { renderBlockWithSource, renderCause, report } from "./data.js";
import { renderArrowGroup } from "./keyboard.js";
import { renderCauseLegend, renderWindowLegend } from "./legend.js";
import { renderOverflow } from "./overflow.js";
import { renderHowToFit } from "./plan.js";
import { renderSteps } from "./steps.js";
import { formatStatus } from "./summary.js";
import { renderViolations } from "./violations.js";

const VARIABLES_PER_LINK = 2;

/** A link from a table to itself leads from its first part to its last.
 * @param {Dependency} link */
const spansTable = (link) => link.from === link.to;

/** @param {Chain} chain */
const countStages = (chain) => chain.links.reduce((sum, link) => sum + link.lag, 1);

/** @type {(table: LongTable, stages: number) => HTMLElement} */
const describeTableLength = ({ entries, entries_per_stage: entriesPerStage, resources }, stages) =>
  element("div.cause", [
    element("b", `its ${formatEntries(entries)} need ${stages} stages`),
    `, since the ${resources.join(" and ")} of one holds ${formatNumber(entriesPerStage)}`,
  ]);

/** @param {Chain} chain */
function renderChainTable({ first, first_stage: start, links, tables }) {
  /** @type {{ name: string, stages: number[], causes: Content[] }[]} */
  const steps = [{ name: first, stages: [start], causes: [] }];
  let stage = start;
  for (const link of links) {
    stage += link.lag;
    if (!spansTable(link)) steps.push({ name: link.to, stages: [], causes: [] });
    const step = steps[steps.length - 1];
    step.stages.push(stage);
    const long = spansTable(link) && tables.find(({ table }) => table === link.to);
    step.causes.push(long ? describeTableLength(long, link.lag + 1) : renderCause(link, VARIABLES_PER_LINK));
  }
  const rows = steps.map(({ name, stages, causes }) =>
    tableRow(stages.join("–"), [renderBlockWithSource(name), causes]),
  );
  return renderArrowGroup(
    "Chain",
    table("links", ["earliest stage", "block, and how it depends on the one above"], rows),
    renderCauseLegend(),
  );
}

/** @param {Core} core */
function renderCoreTable({ blocks, stages }) {
  const rows = blocks.map(({ name, demand, entries, earliest, latest }) => {
    const range = element(
      stages ? "span.window" : "span",
      latest === earliest ? earliest : `${earliest}–${latest ?? "any"}`,
    );
    if (stages && latest !== null) {
      range.style.setProperty("--from", `${(100 * earliest) / stages}%`);
      range.style.setProperty("--to", `${(100 * (latest + 1)) / stages}%`);
    }
    const size = entries !== undefined && `${formatEntries(entries)} in `;
    return tableRow(
      [
        renderBlockWithSource(name),
        " ",
        element("span.demand", [size, Object.keys(demand).length > 0 && formatAmounts(Object.entries(demand))]),
      ],
      range,
    );
  });
  return renderArrowGroup(
    "Blocks of the reason",
    table("core", ["block, and its demand", "stages left to it"], rows),
    stages && renderWindowLegend(),
  );
}

/** @param {Core} core */
function renderCoreLinks({ dependencies }) {
  const entry = (/** @type {Dependency} */ link) =>
    element("li", [
      renderBlockWithSource(link.from),
      " → ",
      renderBlockWithSource(link.to),
      renderCause(link, VARIABLES_PER_LINK),
    ]);
  return renderArrowGroup(
    "Dependencies of the reason",
    element("ul.entries", dependencies.map(entry)),
    renderCauseLegend(),
  );
}

function renderObstacles() {
  const { obstacles = [], without_obstacles: without } = report;
  const entries = obstacles.map(({ message, blocks }) =>
    element("li", [
      element("p.obstacle", message),
      blocks.filter(getBlock).map((name) => element("div", renderBlockWithSource(name))),
    ]),
  );
  const lead = `With ${obstacles.length === 1 ? "it" : "them"} set aside: `;
  return [
    renderArrowGroup("Obstacles", element("ul.entries", entries)),
    without && element("p", [lead, element("b", formatStatus(without)), "."]),
    without?.stages && note("For that placement, give report ", element("code", "--without-obstacles"), "."),
  ];
}

/** @param {Reason} reason */
function renderReason(reason) {
  if (reason.kind === "source") return renderObstacles();
  const rules = element(
    "ul.rules",
    reason.rules.map((rule) => element("li", rule)),
  );
  if (reason.kind === "chain") {
    const length = `The longest chain of dependencies needs ${formatCount(countStages(reason), "stage")}`;
    const effect = report.chain_equals_optimum
      ? "so more resources would not save a stage."
      : "whatever the resources.";
    const ofLongest = `${length}, ${reason.links.some(spansTable) ? "with the tables on it that no one stage holds:" : effect}`;
    const lead = chainIsReason ? ofLongest : "This chain of dependencies, with its pins, leaves no other way:";
    return [element("p", lead), rules, renderChainTable(reason)];
  }
  if (reason.kind !== "core")
    return [rules, renderArrowGroup("Blocks of the reason", listReasonBlocks(reason).map(renderBlock))];
  const { blocks, stages, minimal, linking_blocks: linking } = reason;
  const goal = stages === null ? "be placed at all" : `fit in ${formatCount(stages, "stage")}`;
  const subject = blocks.length === 0 ? "The program" : `The ${formatCount(blocks.length, "block")} below`;
  return [
    element("p", `${subject} cannot ${goal}, given only the dependencies and these rules:`),
    rules,
    note(
      minimal
        ? "The set is minimal: without any one rule or demand, the rest would fit."
        : "The set may not be minimal.",
      reason.proved_by === "highs" && " That it cannot fit is proved by HiGHS, in floating point.",
      reason.out_of_time &&
        " The time for shrinking it ran out; give report a --time-limit, or a longer one, for more.",
      linking.length > 0 && ` Its dependencies run through ${formatCount(linking.length, "other block")}.`,
    ),
    blocks.length > 0 && renderDisclosure("Blocks", blocks.length, renderCoreTable(reason)),
    reason.dependencies.length > 0 &&
      renderDisclosure("Dependencies", reason.dependencies.length, renderCoreLinks(reason)),
  ];
}

/** @param {Chain} chain */
function renderLongestChain(chain) {
  const lead = note("With no pins, and every stage free for them, these blocks would still need this many.");
  return section(`Longest chain: ${formatCount(countStages(chain), "stage")}`, lead, renderChainTable(chain));
}

export function renderReasons() {
  const { given, reason, lower_bound: bound, longest_chain: chain } = report;
  const tooFew = report.fits_max_stages === false ? report.max_stages : null;
  const need =
    tooFew === null
      ? `needs at least ${formatCount(bound ?? 0, "stage")}`
      : `does not fit ${formatCount(tooFew, "stage")}`;
  const title = bound === null ? "Why no placement exists" : `Why it ${need}`;
  const lack =
    bound !== null && bound <= 1
      ? `A bound of ${bound} needs no reason.`
      : "stagefit was stopped before it found the reason.";
  const steps = renderSteps();
  return [
    renderHowToFit(),
    renderOverflow(),
    given && !given.valid && !given.only_too_long && renderViolations(given),
    steps && section(`What adds up to ${formatCount(bound ?? 0, "stage")}`, steps),
    reason ? section(title, renderReason(reason)) : section("Lower bound", note(lack)),
    chain && chain.links.length > 0 && !chainIsReason && renderLongestChain(chain),
  ];
}
