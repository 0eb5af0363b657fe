// The lower bound in steps: the dependencies alone, and then each further rule.

import { element, formatTitle, note, renderLongList, table, tableRow } from "./dom.js";
import { renderBlockWithSource, report } from "./data.js";
import { renderArrowGroup } from "./keyboard.js";

/** A longer list of blocks starts folded, so that all steps are in view together. */
const MAX_UNFOLDED_BLOCKS = 3;

/** @param {NonNullable<Step["bottleneck"]>} bottleneck */
function renderBottleneck({ description, blocks }) {
  const list = renderArrowGroup("Blocks of the step", renderLongList(blocks, renderBlockWithSource));
  const isShort = blocks.length <= MAX_UNFOLDED_BLOCKS;
  return [
    element("div.cause", description),
    isShort ? list : element("details", [element("summary", formatTitle("Blocks", blocks.length)), list]),
  ];
}

/** A single step adds nothing to the reason, and is not shown. */
export function renderSteps() {
  const { steps } = report;
  if (steps.length < 2) return null;
  const rows = steps.map(({ rules, lower_bound: bound, optimal, bottleneck }, index) => {
    const previous = index > 0 ? steps[index - 1] : null;
    const descriptions = previous ? rules.map((rule) => rule.description) : ["the dependencies alone"];
    return tableRow(
      element("b", `${optimal ? "" : "≥ "}${bound}`),
      optimal && previous?.optimal && `+${bound - previous.lower_bound}`,
      [descriptions.map((text) => element("div", element("b", text))), bottleneck && renderBottleneck(bottleneck)],
    );
  });
  return [
    table("steps", ["stages", "added", "rule, together with those above it"], rows),
    steps.some((step) => !step.optimal) && note("≥ marks a lower bound: no placement that short was found."),
    steps.some((step) => step.proved_by === "highs") && note("Some steps are proved by HiGHS, in floating point."),
  ];
}
