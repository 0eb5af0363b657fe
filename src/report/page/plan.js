// For a page that does not fit: the edits that make it fit, or else the command to run next.

import { element, formatCount, note, section } from "./dom.js";
import { KINDS, renderName, report } from "./data.js";
import { formatStageLimit, isGivenTooLong, programFits, stageLimit } from "./fit.js";
import { renderArrowGroup } from "./keyboard.js";

/** @type {Record<string, string | undefined>} */
const SAFETY_CLASSES = {
  annotation: "An annotation, which keeps the behaviour",
  rewrite: "A rewrite",
  size: "A smaller table",
  behavior: "A change of behaviour",
  hardware: "Other hardware",
};
/** An edit of a variable can affect hundreds of blocks. */
const MAX_ITEMS_PER_EDIT = 6;

/** @param {string} command */
const renderCommand = (command) => element("code", `stagefit ${command} --max-stages ${stageLimit}`);

/** @param {Located} located */
const renderStatement = ({ name, source }) => [
  renderName(name),
  source && element("small.source", `${source.file.split(/[/\\]/).at(-1)}:${source.line}`),
];

/** @param {PlannedEdit["dependencies"][number]} dependency */
const renderBrokenDependency = ({ kind, fields, from, to }) =>
  element("div", [
    renderStatement(from),
    " → ",
    renderStatement(to),
    element("div.cause", `${KINDS[kind]}: ${fields.join(", ")}`),
  ]);

/** @param {PlannedEdit} edit */
function renderEdit({ description, safety, condition, tables, dependencies, annotations, least }) {
  const omittedCount = (dependencies.length || tables.length) - MAX_ITEMS_PER_EDIT;
  return element("li", [
    element("p.edit", [description, least === false && "; less may do"]),
    element("div.note", [SAFETY_CLASSES[safety], condition && `, which keeps the behaviour if ${condition}`]),
    dependencies.length > 0
      ? dependencies.slice(0, MAX_ITEMS_PER_EDIT).map(renderBrokenDependency)
      : tables.slice(0, MAX_ITEMS_PER_EDIT).map((table) => element("span.edit-block", renderStatement(table))),
    omittedCount > 0 && note(`and ${omittedCount} more`),
    annotations.map((annotation) => element("div", ["Add ", element("code", annotation)])),
  ]);
}

function renderPlan() {
  const { plan } = report;
  if (plan?.status === "infeasible") {
    return [
      element("p", `No edit that stagefit knows makes it fit ${formatStageLimit()}, not even all of them together.`),
      note(renderCommand("plan PROGRAM"), " says what remains after them."),
    ];
  }
  if (!plan?.edits) {
    return element("p", ["Next, run ", renderCommand("plan PROGRAM"), ". It finds the edits that make it fit."]);
  }
  const edits = formatCount(plan.edits.length, "edit makes", "edits make");
  return [
    element("p", `${edits} it fit, in ${formatCount(plan.stages ?? 0, "stage")}:`),
    renderArrowGroup("Edits", element("ol.edits", plan.edits.map(renderEdit))),
    note(
      plan.status !== "optimal" && "Fewer edits may do. ",
      plan.trade_offs.length > 0 && "A riskier plan has fewer edits. ",
      report.build && "Only a recompile confirms it. ",
      renderCommand("plan PROGRAM"),
      " gives the details, and other plans with ",
      element("code", "--forbid"),
      " or ",
      element("code", "--alternatives"),
      ".",
    ),
  ];
}

/** The step for a build or a given placement that is too long, although its program is not proven to be. */
function renderNextStep() {
  if (programFits === null) return element("p", "A longer --time-limit may decide whether the program fits.");
  if (report.given && !report.given_is_compilers) {
    return element("p", [
      "stagefit's placement fits. ",
      element("code", "stagefit solve PROGRAM -o FILE"),
      " writes it.",
    ]);
  }
  return element("p", [
    report.failed_build && "No rule of stagefit's explains the failure, so read the compiler's errors. ",
    "The program may fit with no change of behaviour. Next, run ",
    renderCommand("optimize FILE.p4"),
    ". It steers the compiler towards stagefit's placement.",
  ]);
}

export function renderHowToFit() {
  if (stageLimit === null || report.obstacles) return null;
  const content = programFits === false ? renderPlan() : (isGivenTooLong || report.failed_build) && renderNextStep();
  return content && element("div.how-to-fit", section("How to make it fit", content));
}
