// Narrow windows, colours, and names that look like markup.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BUILD, FIREWALL, FOUR_BLOCKS, ONE_A, assertShows, countElements, isOnScreen } from "./support.js";
import { launchBrowser, openReport, pressKeys, typeSearch, writeProgram, writeScratchFile } from "./support.js";

test("names stay text", async (t) => {
  const names = ['</script><img src=x onerror="console.log(1)">', "<!--<script>", "__proto__"];
  const resources = Object.fromEntries(names.map((name) => [name, { per_stage: 1, per_fold: 1, max_even_stages: 9 }]));
  const blocks = names.map((name, index) => ({
    name,
    pipeline: names[0],
    demand: Object.fromEntries(names.map((resource) => [resource, 1])),
    writes: names,
    next: names.slice(index + 1),
    source: { file: name, line: 1 },
  }));
  const chip = { name: names.join(" "), fold: { offset: 1 }, resources };
  const page = await openReport(
    t,
    [writeProgram(chip, blocks), writeScratchFile("given.csv", `0,${names[1]},${names[2]}`)],
    1,
  );
  for (const part of ["header", ".stages thead", ".folds", "#reasons"]) await assertShows(page, part, ...names);
  await page.click(".stages button");
  await assertShows(page, "#details", ...names);
  await typeSearch(page, "<");
  await assertShows(page, "#details", "2 blocks and 2 variables match");
  assert.deepEqual([await countElements(page, "img"), await countElements(page, "script")], [0, 2]);
});

test("in a narrow window the headings and the stage's number stay in view, and names stay whole", async (t) => {
  const blocks = Array.from({ length: 120 }, (_, index) => ({
    name: `process_tunnel.ipv4_source_vtep_lookup_${index}`,
    pipeline: index % 2 ? "egress" : "ingress",
    pin: Math.floor(index / 60),
  }));
  const page = await openReport(t, [writeProgram("rmt", blocks)]);
  for (const width of [1100, 900, 640, 420]) {
    await page.setViewport({ width, height: 700 });
    await typeSearch(page, "lookup_119");
    await pressKeys(page, "Enter");
    assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${width}`);
    for (const part of ["thead th:first-child", "thead th:nth-child(8)", "tbody tr:last-child .number", ".selected"]) {
      assert(await isOnScreen(page, `.stages ${part}`), `${part} at ${width}`);
    }
    const brokenWords = await page.$$eval(
      ".stages button, .stages thead th",
      (buttons) =>
        buttons
          .flatMap((button) => [...button.childNodes])
          .filter((word) => {
            const range = new Range();
            range.selectNodeContents(word);
            return new Set([...range.getClientRects()].filter((box) => box.width > 0).map((box) => box.top)).size > 1;
          }).length,
    );
    assert.equal(brokenWords, 0, `${width}`);
  }
});

test("every mark has a legend", async (t) => {
  const unplaceable = ["a", "b"].map((name) => ({ name, pin: 0, demand: { A: 1 } }));
  /** @type {[string[], number][]} */
  const reports = [
    [[FIREWALL, "--time-limit", "60"], 0],
    [[BUILD], 0],
    [[FOUR_BLOCKS, writeScratchFile("given.csv", "0,0,1,3\n")], 1],
    [[FOUR_BLOCKS, writeScratchFile("overloaded.csv", "0,0,3\n16,1,2\n")], 1],
    [[writeProgram(ONE_A, unplaceable)], 1],
  ];
  const seenMarks = new Set();
  for (const [args, exitCode] of reports) {
    const page = await openReport(t, args, exitCode);
    const assertLegendIsComplete = async () => {
      const [marks, explained] = await page.evaluate(() =>
        [":is(.block, .gauge, .window):not(.legend *)", ".legend *, #details .key"].map((selector) =>
          [...document.querySelectorAll(selector)].flatMap((one) => [...one.classList]),
        ),
      );
      marks.forEach((mark) => seenMarks.add(mark));
      assert.deepEqual([...new Set(marks).difference(new Set(["block", ...explained]))], [], args.join(" "));
    };
    await assertLegendIsComplete();
    for (const subject of ["#placement button.block", "#details .variable"]) {
      await page.$$eval(subject, ([first]) => first instanceof HTMLElement && first.click());
      await assertLegendIsComplete();
    }
    await typeSearch(page, "a");
    await assertLegendIsComplete();
  }
  const expected = "chain reason free suspect fault partial unused full over window selected after writer reader match";
  assert.deepEqual([...new Set(expected.split(" ")).difference(seenMarks)], []);
});

test("follows the light or dark scheme", async (t) => {
  const darkBrowser = await launchBrowser("dark");
  t.after(() => darkBrowser.close());
  /** @param {import("puppeteer-core").Page} page */
  const inkLessPaper = (page) =>
    page.$eval("body", (body) => {
      const { color, backgroundColor } = getComputedStyle(body);
      return Number(color.match(/\d+/)) - Number(backgroundColor.match(/\d+/));
    });
  assert((await inkLessPaper(await openReport(t, [FOUR_BLOCKS]))) < -150);
  assert((await inkLessPaper(await openReport(t, [FOUR_BLOCKS], 0, { browser: darkBrowser }))) > 150);
});
