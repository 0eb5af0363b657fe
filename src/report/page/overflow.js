// The resources and the tables that make a build longer than its chip.

import { element, formatCount, formatNumber, note, renderDisclosure, section } from "./dom.js";
import { renderBlock, renderName, report } from "./data.js";
import { renderArrowGroup } from "./keyboard.js";

/** @param {SolveSummary} summary */
const formatStageNeed = ({ status, lower_bound: bound }) =>
  bound === null
    ? "more than any number of stages"
    : `${status === "optimal" ? "" : "at least "}${formatCount(bound, "stage")}`;

/** @param {Shortage} shortage */
function renderShortage({ resource, needed, available, alone, largest_users: users }) {
  const excess =
    needed > available ? `so at least ${formatNumber(needed - available)} must go` : "but not where they need it";
  const totals = `: the tables take ${formatNumber(needed)} and the chip has ${formatNumber(available)}, ${excess}.`;
  const sortedUsers = Object.entries(users).sort(([, a], [, b]) => b - a);
  return element("li", [
    element("p", [element("b", resource), totals, ` With this limit alone they need ${formatStageNeed(alone)}.`]),
    sortedUsers.map(([name, amount]) => element("div", [renderName(name), ` takes ${formatNumber(amount)}`])),
  ]);
}

export function renderOverflow() {
  if (!report.overflow) return null;
  const { shortages, beyond_chip: beyond, without_limits: withoutLimits } = report.overflow;
  const title = "Blocks past the chip's end";
  return element(
    "div.overflow",
    section(
      "What overflows",
      shortages.length > 0
        ? renderArrowGroup("Shortages", element("ul.entries", shortages.map(renderShortage)))
        : element("p", "No single resource is proven to be too scarce."),
      note(`With no limit on any resource, the tables need ${formatStageNeed(withoutLimits)}.`),
      renderDisclosure(title, beyond.length, renderArrowGroup(title, beyond.map(renderBlock))),
    ),
  );
}
