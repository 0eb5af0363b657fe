// The head of the page: the result, and what it holds for.

import { element, formatCount, formatNumber } from "./dom.js";
import { pipelines, report } from "./data.js";
import { formatStageLimit, givenName, isGivenTooLong, isProgramTooLong, programFits, stageLimit } from "./fit.js";

const READINGS = {
  paths: "A controls B when some paths from A pass through B and some do not",
  branches: "As paths, and A has two or more successors",
  classic: "Control dependence as compilers define it",
};

/** @type {Record<string, string | undefined>} */
const METHODS = {
  obstacle: "an obstacle",
  chains: "the longest chain",
  counting: "counting resources",
  search: "the exact search",
  highs: "HiGHS, in floating point",
};

/** @param {SolveSummary} summary */
export function formatStatus({ status, stages, lower_bound: bound }) {
  if (bound === null) return "No placement exists (proven)";
  if (stages === null) return `Undecided: no placement found in time; at least ${formatCount(bound, "stage")}`;
  return `${formatCount(stages, "stage")}, ${status === "optimal" ? "proven optimal" : `not proven: lower bound ${bound}`}`;
}

function formatHeadline() {
  if (report.obstacles) return `Cannot run in one pass: ${formatCount(report.obstacles.length, "obstacle")}`;
  return report.blocks.length === 0 ? "No blocks to place" : formatStatus(report);
}

/** @type {(isGood: boolean | null, text: string) => HTMLElement} */
const renderVerdict = (isGood, text) =>
  element(`p.verdict.${isGood === null ? "open" : isGood ? "good" : "bad"}`, text);

function formatChipFit() {
  if (stageLimit === null || report.lower_bound === null) return null;
  if (programFits === null) return `Whether it fits ${formatStageLimit()} is undecided`;
  const isUnconfirmed = isGivenTooLong || report.failed_build;
  return `Fits ${formatStageLimit()}${report.build && isUnconfirmed ? ", if a compile reaches the bound" : ""}`;
}

function formatProgramExcess() {
  const bound = report.lower_bound ?? 0;
  const atLeast = report.status === "optimal" && !report.build ? "" : "at least ";
  return `Does not fit ${formatStageLimit()}: it needs ${atLeast}${bound}, ${bound - (stageLimit ?? 0)} too many`;
}

/** @param {Layout} given */
function formatGivenFigures({ valid, stages, gap, violations, unlisted_violations: unlisted }) {
  const distance = report.status === "optimal" ? "above the optimum" : "above the lower bound";
  const figures = [
    formatCount(stages, "stage"),
    !valid && formatCount(violations.length + unlisted, "violation"),
    gap !== null && (gap === 0 ? "gap 0: none is shorter" : `gap ${gap}: ${formatCount(gap, "stage")} ${distance}`),
  ];
  return figures.filter(Boolean).join(", ");
}

/** What does not fit or is invalid, the most fundamental first.
 * @returns {string[]} */
function listFailures() {
  const { given } = report;
  const failures = [
    isProgramTooLong && formatProgramExcess(),
    report.failed_build && "The compiler failed in table placement",
    given && isGivenTooLong && `${givenName} does not fit ${formatStageLimit()}: it has ${given.stages}`,
    given && !given.valid && !given.only_too_long && `${givenName} is invalid: ${formatGivenFigures(given)}`,
  ];
  return failures.filter((failure) => typeof failure === "string");
}

/** The headline, and the lines below it. Good news about the program must not pass for news about a bad placement.
 * @returns {[Content, Content]} */
function renderVerdicts() {
  const [{ given }, [failure, ...others]] = [report, listFailures()];
  const fit = !isProgramTooLong && formatChipFit();
  if (failure) {
    const own = element("p", [
      given ? "stagefit's own result: " : "The result: ",
      formatHeadline(),
      ". ",
      fit && `${fit}.`,
    ]);
    return [element("span.verdict.bad", failure), [others.map((other) => element("p", `${other}.`)), own]];
  }
  const ofGiven = given && renderVerdict(true, `${givenName} is valid: ${formatGivenFigures(given)}`);
  // No compile need reach the optimum of a build, so the headline gives the stages that are real.
  const hasGap = report.given_is_compilers && given?.gap;
  const headline = hasGap
    ? `The compiler used ${formatCount(given.stages, "stage")}; at least ${report.lower_bound} needed`
    : formatHeadline();
  return [headline, [fit && renderVerdict(programFits, fit), ofGiven]];
}

export function renderSummary() {
  /** @type {(term: string, value: Content, title?: string) => HTMLElement} */
  const fact = (term, value, title = "") => element("div", [element("dt", term), element("dd", value)], { title });
  const [headline, lines] = renderVerdicts();
  const flags = report.assumptions.map((flag) => [" ", element("code", flag)]);
  return [
    element("h1", [report.title && element("span.title", `${report.title}: `), headline]),
    flags.length > 0 && element("p.assumptions", ["Assuming", flags]),
    element("dl.facts", [
      fact("chip", report.chip),
      !report.build && fact("control reading", report.control, READINGS[report.control]),
      fact("blocks", formatNumber(report.blocks.length)),
      pipelines.length > 0 && fact("pipelines", pipelines.join(", ")),
      Object.entries(report.compiler_latency).map(([pipeline, cycles]) =>
        fact(`${pipeline} latency`, formatCount(cycles, "cycle")),
      ),
      report.lower_bound !== 0 &&
        fact(
          report.lower_bound === null ? "proved by" : "bound proved by",
          METHODS[report.proved_by] ?? report.proved_by,
        ),
    ]),
    lines,
    [report.caveat, ...(report.build?.left_out ?? []), ...(report.build?.broken_rules ?? [])].map(
      (text) => text && element("p.note", `${text[0].toUpperCase()}${text.slice(1)}.`),
    ),
  ];
}
