// Programs and builds that do not fit.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BUILD, OVERFLOW, assertShows, countElements, getTexts, isOnScreen, openReport } from "./support.js";
import { runStagefit, writeProgram, writeScratchFile } from "./support.js";

const MEMORY = [{ resource: "TCAM", amount: 1, entries: 100 }];
const CHIP = { stages: 2, resources: { TCAM: { per_stage: 4 } } };

/** Writes a build of 3 stages on a chip of 2, which lacks 2 TCAM. */
function writeOverflowingBuild() {
  /** @type {(name: string, entries: number, stage: number) => object} */
  const createTable = (name, entries, stage) => ({
    name,
    entries,
    memory: MEMORY,
    compiled: { stage, table: name, from: "table", entries },
  });
  const tables = [createTable("routes", 400, 0), createTable("hosts", 300, 1), createTable("acl", 300, 2)];
  return writeProgram(CHIP, tables, { build: { scope: "program" } });
}

test("a build that cannot fit leads with that and with its plan, and blames no compiler", async (t) => {
  const page = await openReport(t, [writeOverflowingBuild()], 1);
  await assertShows(page, "h1", "Does not fit the chip's 2 stages: it needs at least 3, 1 too many");
  assert.doesNotMatch((await getTexts(page, "body"))[0], /invalid|violation/i);
  assert.equal((await getTexts(page, "#reasons h2"))[0], "How to make it fit");
  await assertShows(page, ".how-to-fit", "1 edit makes it fit, in 2 stages", "shrink table", "A smaller table");
  assert(await isOnScreen(page, ".edits button"));
  await page.click(".edits button");
  await assertShows(page, "#details", "Table ");
});

test("an edit of the plan has its annotation, or the statements of its dependency", async (t) => {
  const annotated = await openReport(t, [BUILD, "--as-built", "--max-stages", "5"], 1);
  await assertShows(annotated, ".edits", "An annotation, which keeps the behaviour", "Add @pa_");
  const blocks = [
    { name: "a", writes: ["x"], next: ["b"], source: { file: "src/main.p4", line: 3 } },
    { name: "b", reads: ["x"], source: { file: "src/main.p4", line: 9 } },
  ];
  const page = await openReport(t, [writeProgram(CHIP, blocks), "--max-stages", "1"], 1);
  await assertShows(page, ".edits", "A change of behaviour", "main.p4:3 →", "main.p4:9", "write, then read: x");
});

test("the overflow's tables are links", async (t) => {
  const page = await openReport(t, [writeOverflowingBuild()], 1);
  await assertShows(page, ".overflow", "TCAM: the tables take 10 and the chip has 8, so at least 2 must go");
  await page.click('[aria-label="Shortages"] [data-block="routes"]');
  await assertShows(page, "#details", "Table routes");
  await page.click("#close");
  await page.click(`[aria-label="Blocks past the chip's end"] [data-block="acl"]`);
  await assertShows(page, "#details", "Table acl");
});

test("a build that is too long although its program fits names optimize", async (t) => {
  const page = await openReport(t, [OVERFLOW], 1);
  await assertShows(page, "h1", "The compiler's placement does not fit the chip's 12 stages: it has 16");
  await assertShows(page, "header", "Fits the chip's 12 stages, if a compile reaches the bound");
  await assertShows(page, ".how-to-fit", "stagefit optimize FILE.p4 --max-stages 12");
  const limited = await openReport(t, [BUILD, "--max-stages", "6"]);
  await assertShows(limited, "h1", "The compiler's placement does not fit 6 stages: it has 7");
});

test("a build that failed in placement leads with that", async (t) => {
  const program = JSON.parse(runStagefit(["convert", BUILD, "-o", "-"]));
  for (const block of program.blocks) delete block.compiled.stage;
  const page = await openReport(t, [writeScratchFile("failed.json", JSON.stringify(program))]);
  await assertShows(page, "h1", "The compiler failed in table placement");
  await assertShows(page, ".how-to-fit", "read the compiler's errors");
});

test("without time for a plan, the page names the command", async (t) => {
  const page = await openReport(t, [BUILD, "--max-stages", "3", "--time-limit", "0"], 1);
  await assertShows(page, ".how-to-fit", "Next, run stagefit plan PROGRAM --max-stages 3");
});

test("a program that no edit makes fit says so, and one that fits has no advice", async (t) => {
  const blocks = ["a", "b", "c"].map((name) => ({ name, demand: { TCAM: 4 } }));
  const program = writeProgram(CHIP, blocks);
  await assertShows(await openReport(t, [program], 1), ".how-to-fit", "No edit that stagefit knows makes it fit");
  assert.equal(await countElements(await openReport(t, [BUILD]), ".how-to-fit"), 0);
});
