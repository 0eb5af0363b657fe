// The SVG picture of the stages.

import assert from "node:assert/strict";
import { test } from "node:test";
import { OVERFLOW, ROUTER, countElements, openReport, writeProgram } from "./support.js";

const AS_SVG = { extension: "svg" };

/** @param {import("puppeteer-core").Page} page */
const listLabels = (page) => page.$$eval("text", (all) => all.map((one) => one.textContent));

test("names stay text in the picture", async (t) => {
  const names = ["</text><script>console.log(1)</script>", "a&amp;b]]><!--", "a|`b` @octocat", "表"];
  const controlName = "a\nb\u001b\uffff";
  const blocks = [...names, controlName].map((name) => ({ name, demand: { [names[0]]: 1 } }));
  const chip = { name: names[1] + controlName, resources: { [names[0]]: { per_stage: 2 } } };
  const page = await openReport(t, [writeProgram(chip, blocks)], 0, AS_SVG);
  const labels = await listLabels(page);
  for (const name of [...names, String.raw`a\u000ab\u001b\uffff`]) assert(labels.includes(name), name);
  assert.equal(await countElements(page, ":not(svg, title, rect, line, text)"), 0);
});

test("each label lies within the picture and overlaps no other, and the legend is there", async (t) => {
  for (const [program, exitCode] of /** @type {const} */ ([
    [ROUTER, 0],
    [OVERFLOW, 1],
  ])) {
    const page = await openReport(t, [program], exitCode, AS_SVG);
    const misplaced = await page.$$eval("text", (all) => {
      const frame = document.documentElement.getBoundingClientRect();
      const boxes = all.map((one) => one.getBoundingClientRect());
      /** @type {(a: DOMRect, b: DOMRect) => boolean} */
      const overlaps = (a, b) => a !== b && a.left < b.right && b.left < a.right && Math.abs(a.top - b.top) < 8;
      const isMisplaced = (/** @type {DOMRect} */ box) =>
        box.right > frame.right || box.bottom > frame.bottom || boxes.some((other) => overlaps(box, other));
      return all.filter((_, index) => isMisplaced(boxes[index])).map((one) => one.textContent);
    });
    assert.deepEqual(misplaced, []);
    const labels = await listLabels(page);
    assert(labels.includes("full") && labels.includes("on the longest chain"));
    assert.equal(labels.includes("the chip ends here, after 12 stages"), program === OVERFLOW);
  }
});
