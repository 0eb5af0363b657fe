// Somebody else's placement.

import assert from "node:assert/strict";
import { test } from "node:test";
import { FOUR_BLOCKS, ROUTER, assertShows, countElements, getTexts, isOnScreen, listMarkedBlocks } from "./support.js";
import { openReport, pressKeys, runStagefit, writeProgram, writeScratchFile } from "./support.js";

test("the open block stays open when the other placement is chosen", async (t) => {
  const page = await openReport(t, [FOUR_BLOCKS, writeScratchFile("given.csv", "0,0,3\n5,1,2\n")]);
  await page.click('.stages [data-block="2"]');
  await assertShows(page, "#details", "Block 2 stage 5");
  await page.click("#own");
  await assertShows(page, "#details", "Block 2 stage 1");
  assert.deepEqual([await listMarkedBlocks(page, "selected"), await listMarkedBlocks(page, "before")], [["2"], ["0"]]);
  assert.equal(await pressKeys(page, "Escape"), "2");
});

test("a given placement shows its violations, with a sign besides the colour", async (t) => {
  const page = await openReport(t, [FOUR_BLOCKS, writeScratchFile("given.csv", "0,0,1,3\n")], 1);
  await assertShows(page, "header", "The given placement is invalid: 1 stage, 4 violations");
  await assertShows(page, "#reasons", "block 2 has no stage", "must come after block 0", "stage 0 uses 2 TCAM");
  assert.doesNotMatch((await getTexts(page, "#reasons"))[0], /\(blocks/, "a violation names its blocks once");
  const sign = await page.$eval(".stages .gauge.over", (gauge) => getComputedStyle(gauge, "::before").content);
  assert.match(sign, /✕/);
  assert.deepEqual(await listMarkedBlocks(page, "suspect"), ["1"]);
  await page.click("#own");
  assert.deepEqual(
    [await listMarkedBlocks(page, "suspect"), await listMarkedBlocks(page, "block")],
    [[], ["0", "1", "2", "3"]],
  );
});

test("three blocks that were moved stand out from their hundreds of violations", async (t) => {
  /** @type {Record<string, number>} */
  const stages = JSON.parse(runStagefit(["solve", ROUTER, "--json"])).placement;
  const moved = ["258", "294", "333"];
  const rows = Array.from({ length: 50 }, (_, stage) => `${stage}`);
  for (const [name, stage] of Object.entries(stages)) rows[stage - (moved.includes(name) ? 17 : 0)] += `,${name}`;
  const page = await openReport(t, [ROUTER, writeScratchFile("given.csv", rows.join("\n"))], 1);
  assert.deepEqual([await listMarkedBlocks(page, "suspect"), await listMarkedBlocks(page, "fault")], [moved, []]);
  assert.match((await getTexts(page, ".suspects"))[0], /^3 blocks look misplaced, with \d{3} violations/);
  assert(await isOnScreen(page, ".suspects > div > ul > li:nth-child(3) button"));
});

test("a broken even-stage rule leads to its blocks, and nothing green stands beside it", async (t) => {
  const chip = { stages: 9, resources: { A: { per_stage: 1, max_even_stages: 1 } } };
  const blocks = ["a", "b", "c"].map((name) => ({ name, demand: { A: 1 } }));
  const page = await openReport(t, [writeProgram(chip, blocks), writeScratchFile("given.csv", "0,a\n1,b\n2,c\n")], 1);
  await assertShows(page, "h1", "The given placement is invalid");
  await assertShows(page, "header", "stagefit's own result: 4 stages, proven optimal. Fits the chip's 9 stages.");
  assert.equal(await countElements(page, ".verdict.good"), 0);
  assert.deepEqual(await listMarkedBlocks(page, "fault"), ["a", "c"]);
  await page.click('[aria-label="Even-stage budgets"] [data-block="c"]');
  await assertShows(page, "#details", "Block c", "2 even stages use A");
});

test("a valid given placement shows its gap", async (t) => {
  const page = await openReport(t, [FOUR_BLOCKS, writeScratchFile("given.csv", "0,0,3\n5,1,2\n")]);
  await assertShows(page, "header", "valid: 6 stages, gap 4: 4 stages above the optimum");
  await assertShows(page, ".stages", "stages 1 to 4 are empty");
});
