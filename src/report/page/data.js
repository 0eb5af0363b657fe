// The report's data, indexed by name, and the buttons that stand for those names.

import { byId, element, formatCount, formatNumber, insertBreaks } from "./dom.js";

/** @type {ReportData} */
export const report = JSON.parse(byId("data").textContent);

/** @type {<T>(items: T[], keysOf: (item: T) => string[]) => Map<string, T[]>} */
export function indexBy(items, keysOf) {
  const index = new Map();
  for (const item of items) {
    for (const key of keysOf(item)) (index.get(key) ?? index.set(key, []).get(key)).push(item);
  }
  return index;
}

const blocks = new Map(report.blocks.map((block) => [block.name, block]));
/** @param {string} name */
export const getBlock = (name) => /** @type {Block} */ (blocks.get(name));

export const incoming = indexBy(report.dependencies, (dependency) => [dependency.to]);
export const outgoing = indexBy(report.dependencies, (dependency) => [dependency.from]);
export const readers = indexBy(report.blocks, (block) => block.reads);
export const writers = indexBy(report.blocks, (block) => block.writes);
/** In the order that a packet meets them, as far as the names tell. */
export const pipelines = [...new Set(report.blocks.map((block) => block.pipeline))]
  .filter(Boolean)
  .sort((a, b) => Number(b === "ingress") - Number(a === "ingress"));

/** @param {Chain | null} chain */
const listChainBlocks = (chain) => (chain ? [chain.first, ...chain.links.map((link) => link.to)] : []);

/** @param {Reason} reason */
export function listReasonBlocks(reason) {
  switch (reason.kind) {
    case "chain":
      return listChainBlocks(reason);
    case "core":
      return reason.blocks.map((block) => block.name);
    case "too_large":
      return reason.blocks;
    case "source":
      return (report.obstacles ?? []).flatMap((obstacle) => obstacle.blocks).filter(getBlock);
    case "cycle":
      return reason.chain.map((link) => link.from);
  }
}

/** A chain that rests on no pin is the longest chain, and is shown once. */
export const chainIsReason = report.reason?.kind === "chain" && report.reason.rules.length === 0;
export const onChain = new Set(report.longest_chain?.links.length ? listChainBlocks(report.longest_chain) : []);
const blamed = report.reason && !chainIsReason ? listReasonBlocks(report.reason) : [];
/** A mark on hundreds of blocks would point at nothing. */
const MAX_MARKED = 100;
export const inReason = new Set(blamed.length <= MAX_MARKED ? blamed : []);

/** For each block that is placed, its stage, or those of its parts.
 * @param {Layout | null} layout */
export function indexStages(layout) {
  const rows = indexBy(layout?.rows ?? [], (row) => row.blocks);
  return new Map([...rows].map(([name, some]) => [name, some.map((row) => row.stage)]));
}

/** @param {number[]} stages */
export function formatStages(stages) {
  const [first, last] = [stages[0], stages[stages.length - 1]];
  if (stages.length === 1) return `stage ${first}`;
  return `stages ${stages.length > 2 && last - first < stages.length ? `${first} to ${last}` : stages.join(", ")}`;
}

/** The parts of each divided table.
 * @param {Layout | null} layout */
export const indexParts = (layout) => new Map(Object.entries(layout?.parts ?? {}));

/** @param {number} count */
export const formatEntries = (count) => formatCount(count, "entry", "entries");

/** @param {[string, number][]} amounts Each resource's name and amount. */
export const formatAmounts = (amounts) =>
  amounts.flatMap(([name, amount]) => (amount > 0 ? `${formatNumber(amount)}\u00a0${name}` : [])).join(" + ") ||
  "nothing";

/** @param {{ demand: number[] }} user A block, a part or a group. */
export const formatDemand = (user) =>
  formatAmounts(report.resources.map(({ name }, index) => [name, user.demand[index]]));

/** @param {Block} block */
export const isFree = (block) => !block.demand.some(Boolean);

const suspects = new Set(report.given?.suspects.map((suspect) => suspect.name));
/** @param {string} name */
export const isSuspect = (name) => suspects.has(name);

/** @param {string} name */
export function renderBlock(name) {
  const button = element("button.block", insertBreaks(name), { "data-block": name, tabindex: "-1" });
  button.classList.toggle("chain", onChain.has(name));
  button.classList.toggle("reason", inReason.has(name));
  button.classList.toggle("free", isFree(getBlock(name)));
  return button;
}

/** A block's source line, less the file's directories.
 * @param {string} name */
export const renderSource = (name) => element("small.source", getBlock(name).source?.split(/[/\\]/).at(-1));

/** @param {string} name */
export const renderBlockWithSource = (name) => [renderBlock(name), renderSource(name)];

/** A block's button, or plain text for the name of anything else, such as a register.
 * @param {string} name */
export const renderName = (name) => (getBlock(name) ? renderBlock(name) : element("code", name));

/** @param {string} name */
export const renderVariable = (name) =>
  element("button.variable", insertBreaks(name), { "data-variable": name, tabindex: "-1" });

export const KINDS = {
  write_read: "write, then read",
  write_write: "write, then write",
  read_write: "read, then write",
  control: "control",
  part: "next part of the table",
  explicit: "explicit",
  exit: "exit",
  branch_order: "order of branches",
  overlay: "overlaid metadata",
  same_stage: "same stage",
};

/** @type {(dependency: Dependency, maxVariables?: number) => HTMLElement} */
export function renderCause({ kind, lag, variables = [] }, maxVariables = Infinity) {
  const shown = variables
    .slice(0, maxVariables)
    .map((name) => [" ", kind === "same_stage" ? name : renderVariable(name)]);
  const rest = variables.length > maxVariables && ` and ${variables.length - maxVariables} more`;
  const words = kind === "explicit" ? `explicit lag ${lag}` : KINDS[kind];
  return element("div.cause", [element(lag > 0 ? "b" : "span", words), shown, rest]);
}
