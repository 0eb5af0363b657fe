// What the details panel shows: a block, a variable, or the results of a search.

import { element, formatCount, formatNumber, formatTitle, note, renderLongList, section, table } from "./dom.js";
import { tableRow } from "./dom.js";
import { formatDemand, formatEntries, formatStages, getBlock, incoming, indexBy, indexParts } from "./data.js";
import { indexStages, outgoing, readers, renderBlock, renderCause, renderSource, renderVariable } from "./data.js";
import { report, writers } from "./data.js";
import { moveTexts } from "./comparison.js";
import { renderArrowGroup } from "./keyboard.js";
import { search } from "./search.js";
import { renderFault } from "./violations.js";

const OMISSIONS = {
  all: "",
  data: "Control dependencies that follow from a chain of others are left out.",
  essential: "Dependencies that follow from a chain of others are left out.",
  tightest: "The program has too many dependencies for a page, so all but the tightest are left out.",
};

/** A list whose blocks have a mark in the stages shows that mark in its heading.
 * @type {<T>(title: string, items: T[], draw: (item: T) => Content, mark?: keyof Marks) => HTMLElement} */
function renderListSection(title, items, draw, mark) {
  const heading = formatTitle(title, items.length);
  return section(
    mark ? element(`span.key.${mark}`, heading) : heading,
    renderArrowGroup(title, renderLongList(items, draw)),
  );
}

/** @type {(title: string, names: string[]) => HTMLElement} */
const renderVariableSection = (title, names) =>
  section(formatTitle(title, names.length), renderArrowGroup(title, names.map(renderVariable)));

/** @param {Part[]} parts */
function renderPartSection(parts) {
  const rows = parts.map((part) => tableRow(part.stage, formatNumber(part.entries), formatDemand(part)));
  return section(formatTitle("Parts", parts.length), table("parts", ["stage", "entries", "demand"], rows));
}

/** @type {(name: string) => string | null} What a name that the author did not choose stands for. */
const getMeaning = (name) => (Object.hasOwn(report.meanings, name) ? report.meanings[name] : null);

/** @param {number} groupIndex */
function renderGroup(groupIndex) {
  const group = report.groups[groupIndex];
  return element("div", [group.name, group.demand.some(Boolean) && `, which takes ${formatDemand(group)}`]);
}

/** The panel's views for one placement, or for none. */
export class Details {
  /** @param {Layout | null} layout */
  constructor(layout) {
    this.stages = indexStages(layout);
    this.parts = indexParts(layout);
    this.faults = indexBy(layout?.violations ?? [], (fault) => fault.involves);
  }

  /** @type {(name: string) => View} */
  block(name) {
    const [block, parts, faults] = [getBlock(name), this.parts.get(name), this.faults.get(name)];
    const { part, entries } = block;
    /** @type {(term: string, value: Content) => Content} */
    const fact = (term, value) => (value ? [element("dt", term), element("dd", value)] : null);
    const facts = element("dl.properties", [
      fact(parts ? "stages" : "stage", this.stages.get(name)?.join(", ") ?? "none"),
      fact("stagefit moves it", moveTexts.get(name)),
      fact("stands for", getMeaning(name)),
      fact("source", block.source),
      fact("pipeline", block.pipeline),
      fact("size", entries !== null && [formatEntries(entries), !block.divisible && ", which must stay in one stage"]),
      fact("demand", !parts && formatDemand(block)),
      fact("split", part && [`part ${part.number} of ${part.of} of `, renderBlock(part.table)]),
      fact("pinned to", block.pin),
      fact("same stage", block.groups.length > 0 && block.groups.map(renderGroup)),
    ]);
    const before = indexBy(incoming.get(name) ?? [], (dependency) => [dependency.from]);
    const after = indexBy(outgoing.get(name) ?? [], (dependency) => [dependency.to]);
    const content = [
      section(
        [entries === null ? "Block " : "Table ", element("code.key.selected", name)],
        renderArrowGroup("Properties", facts),
      ),
      parts && renderPartSection(parts),
      faults && renderListSection("Violations", faults, renderFault),
      report.listed === "none"
        ? note("Dependencies are left out: stagefit was stopped first, or they are too large for a page.")
        : [
            this.#dependencies("Depends on", before, "before"),
            this.#dependencies("Needed by", after, "after"),
            note("The tightest come first. A kind in bold needs a later stage. ", OMISSIONS[report.listed]),
          ],
      renderVariableSection("Reads", block.reads),
      renderVariableSection("Writes", block.writes),
    ];
    return { content, marks: { selected: [name], before: [...before.keys()], after: [...after.keys()] } };
  }

  /** @type {(name: string) => View} */
  variable(name) {
    const stageOf = (/** @type {string} */ block) => this.stages.get(block)?.[0] ?? 0;
    const [writer, reader] = [writers, readers].map((index) =>
      (index.get(name) ?? []).map((block) => block.name).sort((a, b) => stageOf(a) - stageOf(b)),
    );
    const content = [
      section(["Variable ", element("code", name)], getMeaning(name) && element("p", getMeaning(name))),
      renderListSection("Written by", writer, (user) => this.#placed(user), "writer"),
      renderListSection("Read by", reader, (user) => this.#placed(user), "reader"),
    ];
    return { content, marks: { writer, reader } };
  }

  /** @type {(query: string) => View} */
  search(query) {
    const found = search(query);
    const [blocks, variables] = ["block", "variable"].map((expectedKind) =>
      found.filter(({ kind }) => kind === expectedKind).map(({ name }) => name),
    );
    const lists = [
      blocks.length > 0 && renderListSection("Blocks", blocks, (name) => this.#placed(name), "match"),
      variables.length > 0 && renderListSection("Variables", variables, renderVariable),
    ];
    // Enter opens the first that is listed.
    if (found[0]?.kind === "variable") lists.reverse();
    const status = `${formatCount(blocks.length, "block")} and ${formatCount(variables.length, "variable")} match`;
    return { content: [element("p", status, { role: "status" }), lists], marks: { match: blocks } };
  }

  /** @param {string} name */
  #placed(name) {
    const stages = this.stages.get(name);
    const where = stages && element("small", ` ${formatStages(stages)}${getBlock(name).source ? ", " : ""}`);
    return [renderBlock(name), where, renderSource(name)];
  }

  /** @type {(title: string, byOther: Map<string, Dependency[]>, mark: keyof Marks) => HTMLElement} */
  #dependencies(title, byOther, mark) {
    // Those that hold the block where it is come first.
    const slack = (/** @type {Dependency[]} */ [{ from, to, lag }]) =>
      (this.stages.get(to)?.[0] ?? 0) - (this.stages.get(from)?.at(-1) ?? 0) - lag;
    const others = [...byOther].sort(([, a], [, b]) => slack(a) - slack(b) || b[0].lag - a[0].lag);
    return renderListSection(
      title,
      others,
      ([other, all]) => [this.#placed(other), all.map((one) => renderCause(one))],
      mark,
    );
  }
}
