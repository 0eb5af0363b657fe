// What the page says of each kind of result.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BUILD, FIREWALL, FOUR_BLOCKS, ONE_A, WITH_OBSTACLE, assertShows, countElements, getTexts } from "./support.js";
import { listMarkedBlocks, openReport, runStagefit, typeSearch, writeProgram, writeScratchFile } from "./support.js";

test("shows loads, limits, folds, the even-stage budget and the chain", async (t) => {
  const page = await openReport(t, [FOUR_BLOCKS]);
  await assertShows(page, "header", "four-blocks: 2 stages, proven optimal", "chip q1", "control reading paths");
  await assertShows(page, ".stages tbody tr", "0 ⇄16", "1/1", "0/56");
  await assertShows(page, ".folds", "0+16 1+17", "TCAM 1/1 1/1");
  await assertShows(page, ".budget", "1/5 even stages use TCAM: 0");
  await assertShows(page, "#reasons", "Why it needs at least 2 stages", "write, then read X0");
});

test("shows a core, the longest chain, a fixed split, pipelines and source lines", async (t) => {
  const page = await openReport(t, [FIREWALL, "--time-limit", "60"]);
  await assertShows(page, "header", "Fits the chip's 32 stages", "pipelines ingress, egress");
  await assertShows(
    page,
    "#reasons",
    "cannot fit in 6 stages",
    "at most 106 SRAM",
    "is minimal",
    "Longest chain: 6 stages",
  );
  assert((await listMarkedBlocks(page, "reason")).includes("Ingress.blocklist#2"));
  await assertShows(page, "#placement", "Tables with a fixed split (1)");
  await page.click('.stages [data-block="Ingress.blocklist#2"]');
  await assertShows(page, "#details", "firewall.p4:98", "pipeline ingress", "41 SRAM", "part 2 of 2", "next part");
  await assertShows(page, '#details [aria-label="Needed by"]', "Ingress.outbound_acl stage 2, firewall.p4:");
});

test("shows a build's placement beside stagefit's, and the container that costs a stage", async (t) => {
  const page = await openReport(t, [BUILD, "--as-built"]);
  await assertShows(page, "header", "a shorter placement needs a recompile");
  await assertShows(page, "h1", "The compiler used 7 stages; at least 6 needed");
  await assertShows(page, ".moves", "From the compiler's 7 stages to stagefit's 6", "stage 6 to 5 tbl_edge109");
  await assertShows(page, "#reasons", "meta.mirrored and meta.red, both in container B0");
  await page.click('.comparison [data-block="tbl_edge109"]');
  await assertShows(page, "#details", "edge.p4:109", "stagefit moves it stage 6 to 5");
});

test("the steps lead from the chain to the optimum, and their blocks are links", async (t) => {
  const middle = ["b", "c", "d"];
  const blocks = [
    { name: "a", writes: ["x"], next: middle },
    ...middle.map((name) => ({ name, reads: ["x"], demand: { A: 1 } })),
  ];
  const page = await openReport(t, [writeProgram(ONE_A, blocks)]);
  await assertShows(page, "#reasons", "What adds up to 4 stages");
  await assertShows(page, ".steps", "2 the dependencies alone 4 +2 a stage holds at most 1 A 3 blocks need 3 A");
  await page.click('.steps [data-block="c"]');
  await assertShows(page, "#details", "Block c");
});

test("names the assumptions, and what proved the bound", async (t) => {
  const plain = await openReport(t, [FOUR_BLOCKS]);
  await assertShows(plain, "header", "bound proved by the longest chain");
  assert.equal(await countElements(plain, ".assumptions"), 0);
  const flags = ["--limit ALU=50", "--pin 3=1", "--ignore-dependency 0,1"];
  await assertShows(
    await openReport(t, [FOUR_BLOCKS, ...flags.join(" ").split(" ")]),
    ".assumptions",
    "Assuming",
    ...flags,
  );
  await assertShows(await openReport(t, [FIREWALL, "--pipeline", "egress"]), ".assumptions", "--pipeline egress");
});

test("a reason that time cut short says so, and --time-limit gives it the time that it promises", async (t) => {
  // Every block is needed, and that takes a solve for each to show.
  const blocks = Array.from({ length: 2000 }, (_, index) => ({ name: `b${index}`, demand: { A: 1 } }));
  const crowded = writeProgram({ resources: { A: { per_stage: 1999 } } }, blocks);
  await assertShows(await openReport(t, [crowded]), "#reasons", "may not be minimal", "give report a --time-limit");
  const started = performance.now();
  const { reason } = JSON.parse(runStagefit(["report", crowded, "--json", "--time-limit", "4"]));
  assert(reason?.minimal || performance.now() - started > 1500);
});

test("a divided table is one table, with its entries in its stages", async (t) => {
  const memory = [{ resource: "SRAM", amount: 1, entries: 1000 }];
  const blocks = [
    { name: "port", demand: { SRAM: 3 } },
    { name: "routes", entries: 12000, memory, demand: { TABLES: 1 }, writes: ["hop"], next: ["hops"] },
    { name: "hops", entries: 2000, memory, whole: true, reads: ["hop"] },
  ];
  const chip = { resources: { SRAM: { per_stage: 8 }, TABLES: { per_stage: 4 } } };
  const groups = { same_stage: [{ name: "counter hits", blocks: ["hops"], demand: { SRAM: 4 } }] };
  const given = writeScratchFile("given.csv", "0,port,routes=4500\n2,routes=7500\n3,hops\n");
  const page = await openReport(t, [writeProgram(chip, blocks, groups), given]);
  const rows = await getTexts(page, ".stages tbody tr:has(th)");
  assert.deepEqual(rows, [
    "0 8/8 1/4 port routes 4,500 of 12,000 entries",
    "2 8/8 1/4 routes 7,500 of 12,000 entries",
    "3 6/8 0/4 hops counter hits: 4 SRAM",
  ]);
  await assertShows(page, ".tables", "Divided tables (1) routes 12,000 entries: 4,500 in stage 0; 7,500 in stage 2");
  await assertShows(
    page,
    "#reasons",
    "no one stage holds",
    "0–1 routes its 12,000 entries need 2 stages, since the SRAM of one holds 8,000 2 hops",
  );
  await typeSearch(page, "routes");
  await assertShows(page, "#details", "1 block and 0 variables match", "routes stages 0, 2");
  await page.click(".stages .part-size");
  await assertShows(
    page,
    "#details",
    "Table routes",
    "size 12,000 entries",
    "0 4,500 5 SRAM + 1 TABLES 2 7,500 8 SRAM",
  );
  assert.deepEqual(await listMarkedBlocks(page, "selected"), ["routes", "routes"]);
  await page.click('#details [data-block="hops"]');
  await assertShows(
    page,
    "#details",
    "2,000 entries, which must stay in one stage",
    "counter hits, which takes 4 SRAM",
  );
  await assertShows(page, "#details", "Depends on (1) routes stages 0, 2");
});

test("a program that is too long shows where the chip ends", async (t) => {
  const blocks = ["a", "b", "c"].map((name) => ({ name, demand: { A: 1 } }));
  const page = await openReport(t, [writeProgram({ ...ONE_A, stages: 2 }, blocks)], 1);
  await assertShows(page, "h1", "Does not fit the chip's 2 stages: it needs 3, 1 too many");
  await assertShows(page, ".stages", "the chip ends here, after 2 stages 2 1/1");
});

test("each kind of infeasible program says why", async (t) => {
  const pinned = ["a", "b"].map((name) => ({ name, pin: 0, demand: { A: 1 } }));
  const ordered = [
    { name: "a", writes: ["x"], next: ["b"] },
    { name: "b", reads: ["x"] },
  ];
  /** @type {[object[], object, string][]} */
  const cases = [
    [[{ name: "a", demand: { A: 2 } }], {}, "block a needs 2 A"],
    [pinned, {}, "cannot be placed at all"],
    [[ordered[0], { ...ordered[1], pin: 0 }], {}, "block b is pinned to stage 0"],
    [ordered, { same_stage: [{ name: "register r", blocks: ["a", "b"] }] }, "register r must share a stage"],
  ];
  for (const [blocks, rules, reason] of cases) {
    const page = await openReport(t, [writeProgram(ONE_A, blocks, rules)], 1);
    await assertShows(page, "h1", "No placement exists");
    await assertShows(page, "#reasons", reason);
    await page.click('#placement [data-block="a"]');
    await assertShows(page, "#details", "stage none");
  }
});

test("an obstacle has its lines, its blocks, a way out, and the count without it", async (t) => {
  const page = await openReport(t, [WITH_OBSTACLE], 1);
  await assertShows(page, "h1", "Cannot run in one pass: 1 obstacle");
  await assertShows(
    page,
    "#reasons",
    "register-around-table.p4:20",
    "recirculate",
    "set aside: 3 stages, proven optimal",
  );
  await page.click('#reasons [aria-label="Obstacles"] [data-block="advance"]');
  await assertShows(page, "#details", "Table advance");
  const without = await openReport(t, [WITH_OBSTACLE, "--without-obstacles"]);
  await assertShows(without, "header", "3 stages, proven optimal", "Assuming --without-obstacles");
});

test("an undecided program claims no more than is known", async (t) => {
  // No heuristic can place three blocks in two stages, and there is no time to prove that nothing can.
  const blocks = ["a", "b", "c"].map((name) => ({ name, latest: 1, demand: { A: 1 } }));
  const page = await openReport(t, [writeProgram({ ...ONE_A, stages: 9 }, blocks), "--time-limit", "0"], 3);
  await assertShows(page, "header", "Undecided", "Whether it fits the chip's 9 stages is undecided");
});

test("an empty program has a page", async (t) => {
  await assertShows(await openReport(t, [writeProgram("q1", [])]), "body", "No blocks to place", "needs no stage");
});
