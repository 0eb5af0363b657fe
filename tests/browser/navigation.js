// Opening, finding and walking blocks and variables.

import assert from "node:assert/strict";
import { test } from "node:test";
import { FIREWALL, FOUR_BLOCKS, ONE_A, ROUTER, assertShows, countElements, getTexts, isOnScreen } from "./support.js";
import { listMarkedBlocks, navigateHistory, openReport, pressKeys, runStagefit, typeSearch } from "./support.js";
import { writeProgram, writeScratchFile } from "./support.js";

test("a block opens its dependencies in both directions, and they lead on", async (t) => {
  const page = await openReport(t, [FOUR_BLOCKS]);
  await page.click('.stages [data-block="1"]');
  await assertShows(
    page,
    "#details",
    "Block 1",
    "Depends on (1) 0 stage 0 write, then read X0 control",
    "Needed by (0)",
  );
  assert.deepEqual(await listMarkedBlocks(page, "before"), ["0"]);
  await page.click('#details [data-block="0"]');
  await assertShows(page, "#details", "Block 0", "Writes (1) X0", "Needed by (2)");
  assert.deepEqual([await listMarkedBlocks(page, "before"), await listMarkedBlocks(page, "after")], [[], ["1", "2"]]);
  await page.click("#details .variable");
  await assertShows(page, "#details", "Variable X0", "Written by (1)", "Read by (2)");
});

test("a variable's writers and readers get marks of their own, which lead on past the screen", async (t) => {
  const blocks = Array.from({ length: 200 }, (_, pin) => ({ name: `b${pin}`, pin }));
  Object.assign(blocks[80], { writes: ["x"] });
  Object.assign(blocks[190], { reads: ["x"] });
  const page = await openReport(t, [writeProgram(ONE_A, blocks)]);
  await typeSearch(page, "x");
  await pressKeys(page, "Enter");
  assert.deepEqual(
    [await listMarkedBlocks(page, "writer"), await listMarkedBlocks(page, "reader")],
    [["b80"], ["b190"]],
  );
  const look = (/** @type {string} */ selector) => page.$eval(selector, (one) => getComputedStyle(one).outline);
  const [writer, reader] = [await look(".stages .writer"), await look(".stages .reader")];
  assert.notEqual(writer, reader);
  assert.deepEqual([await look("#details .key.writer"), await look("#details .key.reader")], [writer, reader]);
  assert.deepEqual(await getTexts(page, "#details .key"), ["Written by (1)", "Read by (1)"]);
  assert(await isOnScreen(page, ".stages .writer"));
  assert.deepEqual(await getTexts(page, ".beyond"), ["", "↓ 1 marked"]);
  await page.click("#below");
  assert(await isOnScreen(page, ".stages .reader"));
  await page.waitForSelector("#above:not([hidden])");
});

test("search finds blocks and variables in any letter case", async (t) => {
  const page = await openReport(t, [FIREWALL]);
  await typeSearch(page, "BLOCKLIST");
  assert.deepEqual(await listMarkedBlocks(page, "match"), ["Ingress.blocklist", "Ingress.blocklist#2"]);
  await pressKeys(page, "Enter");
  assert.deepEqual(await listMarkedBlocks(page, "selected"), ["Ingress.blocklist"]);
  await typeSearch(page, "egress_spec");
  await assertShows(page, "#details", "0 blocks and 1 variable match", "standard_metadata.egress_spec");
});

test("an exact match wins, be it a block or a variable", async (t) => {
  const blocks = [{ name: "set_gre.s", writes: ["gre.S", "gre.s", "Acl"] }, { name: "ACL" }, { name: "acl" }];
  const page = await openReport(t, [writeProgram(ONE_A, blocks)]);
  for (const title of ["Variable gre.s", "Variable gre.S", "Block acl", "Variable Acl", "Block ACL"]) {
    await typeSearch(page, title.split(" ")[1]);
    await pressKeys(page, "Enter");
    assert.equal((await getTexts(page, "#details h2"))[0], title);
  }
});

test("Back returns to the last block, and the address opens it again", async (t) => {
  const page = await openReport(t, [FOUR_BLOCKS]);
  await page.click('.stages [data-block="1"]');
  await page.click("#details .variable");
  await typeSearch(page, "3");
  await pressKeys(page, "Enter");
  await navigateHistory(page, -1);
  await assertShows(page, "#details", "Variable X0");
  await navigateHistory(page, -1);
  await assertShows(page, "#details", "Block 1");
  assert.deepEqual(await listMarkedBlocks(page, "selected"), ["1"]);
  await navigateHistory(page, -1);
  assert.deepEqual(await getTexts(page, "#details"), [""]);
  await navigateHistory(page, 3);
  await page.reload();
  await assertShows(page, "#details", "Block 3");
});

test("after Esc, / starts a new search", async (t) => {
  const page = await openReport(t, [FIREWALL]);
  for (const keys of /** @type {const} */ ([["Escape"], ["Enter", "Escape"]])) {
    await typeSearch(page, "blocklist");
    await pressKeys(page, ...keys);
    await page.keyboard.type("/egress_spec");
    await assertShows(page, "#details", "0 blocks and 1 variable match");
    await page.keyboard.type("/");
    assert.equal(await page.$eval("input#search", (box) => box.value), "egress_spec/");
  }
});

test("Back and Forward keep the panel's scroll position, also in a list that was expanded", async (t) => {
  const readers = Array.from({ length: 150 }, (_, index) => ({ name: `b${index}`, reads: ["x"] }));
  const writer = { name: "a", writes: ["x"], next: readers.map(({ name }) => name) };
  const page = await openReport(t, [writeProgram(ONE_A, [writer, ...readers])]);
  const getScrollTop = () => page.$eval("#details", (panel) => panel.scrollTop);
  await page.click('.stages [data-block="a"]');
  await page.click("#details .more");
  await page.$eval("#details li:nth-child(140)", (item) => item.scrollIntoView({ block: "center" }));
  const scrollTop = await getScrollTop();
  assert(scrollTop > 3000);
  await page.click("#details li:nth-child(140) .variable");
  assert.equal(await getScrollTop(), 0);
  await page.$eval("#details", (panel) => panel.scrollTo(0, 300));
  await navigateHistory(page, -1);
  assert.equal(await getScrollTop(), scrollTop);
  await navigateHistory(page, 1);
  assert.equal(await getScrollTop(), 300);
  await page.click('.stages [data-block="a"]');
  assert.equal(await getScrollTop(), 0, "a new visit starts at the top");
});

test("the keyboard alone walks the stages, opens a block and comes back", async (t) => {
  const page = await openReport(t, [FOUR_BLOCKS]);
  assert.equal(await pressKeys(page, "/", "Tab"), "0");
  assert.equal(await pressKeys(page, "ArrowRight"), "3");
  const below = await pressKeys(page, "ArrowDown");
  assert.equal(await pressKeys(page, "Enter", "Tab"), "Close");
  await assertShows(page, "#details", `Block ${below}`, "stage 1");
  assert.equal(await pressKeys(page, "Escape"), below);
  assert.deepEqual(await getTexts(page, "#details"), [""]);
  assert.equal(await pressKeys(page, "Tab", "Shift+Tab"), below);
  assert.equal(await pressKeys(page, "ArrowUp"), "0");
});

test("Shift+Tab after a search goes to the block found", async (t) => {
  const page = await openReport(t, [ROUTER]);
  for (const [width, name] of /** @type {const} */ ([
    [1400, "399"],
    [900, "258"],
  ])) {
    await page.setViewport({ width, height: 700 });
    await typeSearch(page, name);
    assert.equal(await pressKeys(page, "Enter", "Shift+Tab"), name);
    assert(await isOnScreen(page, ".stages .selected"));
  }
});

test("6,000 blocks are all drawn, behind a few tab stops", async (t) => {
  const blocks = Array.from({ length: 6000 }, (_, index) => ({ name: `b${index}`, pin: index % 300, reads: ["x"] }));
  const page = await openReport(t, [writeProgram(ONE_A, blocks)]);
  assert.equal(await countElements(page, ".stages button"), 6000);
  assert((await countElements(page, 'button:not([tabindex="-1"])')) < 10);
  await typeSearch(page, "b");
  assert.equal(await countElements(page, "#details .block"), 100);
  await page.click("#details .more");
  assert.equal(await countElements(page, "#details .block"), 6000);
  await typeSearch(page, "b5999");
  await pressKeys(page, "Enter");
  assert(await isOnScreen(page, ".stages .selected"));
});

test("it works in the sandboxed frame of a notebook", async (t) => {
  const page = await openReport(t, [FOUR_BLOCKS]);
  const html = runStagefit(["report", FOUR_BLOCKS, writeScratchFile("given.csv", "0,0,3\n2,1,2\n"), "-o", "-"]);
  // A frame's errors do not reach every browser's driver.
  const catchErrors = "<script>addEventListener('error', (event) => (document.title = event.message))</script>";
  await page.goto("about:blank");
  const element = await page.evaluateHandle((srcdoc) => {
    const frame = Object.assign(document.createElement("iframe"), { srcdoc, width: 1200, height: 700 });
    frame.sandbox.add("allow-scripts");
    return document.body.appendChild(frame);
  }, html + catchErrors);
  const frame = await element.contentFrame();
  await frame.locator("#own").click();
  await frame.locator('.stages [data-block="1"]').click();
  await frame.waitForSelector("#details:not([hidden])");
  assert.equal(await frame.title(), "four-blocks: stagefit report");
});
