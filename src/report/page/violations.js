// What is wrong with the given placement: first the few blocks that look misplaced, then the limits.

import { element, formatCount, formatNumber, formatTitle, note, renderDisclosure, renderLongList } from "./dom.js";
import { section } from "./dom.js";
import { indexBy, isSuspect, renderBlock, renderSource, report } from "./data.js";
import { renderArrowGroup } from "./keyboard.js";

/** @type {Record<string, string | undefined>} */
const RULES = {
  per_stage: "Limits of a stage",
  per_fold: "Limits of a folded pair",
  even_stages: "Even-stage budgets",
  chip_stages: "Length of the chip",
};

/** @param {string} name */
function renderFaultButton(name) {
  const button = renderBlock(name);
  button.classList.toggle("suspect", isSuspect(name));
  return button;
}

/** A violation, with buttons in place of the list of blocks that its message may end in.
 * @param {Fault} fault */
export const renderFault = ({ message, involves }) => [
  element("div", message.replace(` (blocks ${involves.join(", ")})`, "")),
  involves.map(renderFaultButton),
];

/** @param {Layout} given */
function renderSuspects({ suspects, violations: faults }) {
  const ofSuspect = indexBy(faults, (fault) => (fault.suspect === null ? [] : [fault.suspect]));
  const list = renderLongList(suspects, ({ name, violations: count }) => {
    const [worst, ...rest] = ofSuspect.get(name) ?? [];
    const title =
      rest.length + 1 < count ? `The next ${formatNumber(rest.length)}` : formatTitle("The others", rest.length);
    return [
      element("div", [renderFaultButton(name), renderSource(name), " ", element("b", formatCount(count, "violation"))]),
      element("div", worst.message),
      rest.length > 0 && element("details", [element("summary", title), renderLongList(rest, renderFault)]),
    ];
  });
  const total = suspects.reduce((sum, suspect) => sum + suspect.violations, 0);
  const lead = `${formatCount(suspects.length, "block looks", "blocks look")} misplaced, with ${formatCount(total, "violation")}:`;
  return element("div.suspects", [element("p", lead), renderArrowGroup("Misplaced blocks", list)]);
}

/** @param {Layout} given */
export function renderViolations(given) {
  const unlisted = given.unlisted_violations;
  const others = indexBy(given.violations, ({ rule, suspect }) => (suspect === null ? [RULES[rule] ?? "Others"] : []));
  return section(
    `Violations in the ${report.given_is_compilers ? "compiler's" : "given"} placement`,
    given.suspects.length > 0 && renderSuspects(given),
    [...others].map(([rule, some]) =>
      renderDisclosure(rule, some.length, renderArrowGroup(rule, renderLongList(some, renderFault))),
    ),
    unlisted > 0 &&
      note(`${formatCount(unlisted, "violation is", "violations are")} not listed; stagefit verify lists more.`),
  );
}
