// The legend of the permanent marks. The details panel's headings are the legend of the marks that come and go.

import { element } from "./dom.js";
import { inReason, isFree, onChain, report } from "./data.js";

/** @type {(kind: string, text: string) => HTMLElement} */
const renderSample = (kind, text) => element(`span.block.${kind}`, text);

/** @param {Layout} layout */
function renderLoadSamples(layout) {
  const partial = element("span.gauge.partial", "used/limit");
  partial.style.setProperty("--utilization", "50%");
  return [
    partial,
    element("span.gauge.unused", "unused"),
    element("span.gauge.full", "full"),
    !layout.valid && !layout.only_too_long && element("span.gauge.over", "over the limit"),
    layout.folds.length > 0 && element("span.note", "⇄ folded with"),
    report.resources.some((resource) => resource.shared) &&
      element("span.note", "“on one path”: the load is that of the heaviest path"),
  ];
}

/** @param {Layout | null} layout */
export function renderLegend(layout) {
  const samples = [
    report.given?.suspects.length ? renderSample("suspect", "likely misplaced") : null,
    layout?.at_fault.length ? renderSample("fault", "over a limit") : null,
    inReason.size > 0 && renderSample("reason", "in the bound's reason"),
    onChain.size > 0 && renderSample("chain", "on the longest chain"),
    report.blocks.some(isFree) && renderSample("free", "uses no resource"),
    layout && renderLoadSamples(layout),
  ];
  return samples.some(Boolean) && element("p.legend", [element("b", "Legend"), samples]);
}

/** The legend of the bar below a range of stages. */
export function renderWindowLegend() {
  const bar = element("span.window", "stages 2–5 of 8");
  bar.style.setProperty("--from", "25%");
  bar.style.setProperty("--to", "75%");
  return element("p.legend", [bar, element("span.note", "the bar shows where a range lies in the pipeline")]);
}

/** The legend of the weight of a dependency's kind. */
export const renderCauseLegend = () =>
  element("p.legend.cause", [element("b", "bold:"), " needs a later stage; plain: the same stage will do"]);
