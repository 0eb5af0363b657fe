// Runs the real binary, and opens its page in the browser that scripts/check-page names.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** @typedef {import("puppeteer-core").Page} Page */

/** @param {string} path */
const resolveProjectPath = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const FOUR_BLOCKS = resolveProjectPath("instances/four-blocks");
export const BUILD = resolveProjectPath("instances/edge.tofino");
export const OVERFLOW = resolveProjectPath("instances/split.tofino");
export const ROUTER = resolveProjectPath("instances/router");
/** Its stages and its fixed split never change. */
export const FIREWALL = resolveProjectPath("tests/released/firewall.program.json");
export const WITH_OBSTACLE = resolveProjectPath("tests/cases/p4/register-around-table.json");
export const ONE_A = { resources: { A: { per_stage: 1 } } };

const { BROWSER_KIND: kind, BROWSER_PATH: executablePath } = process.env;
assert(kind === "chrome" || kind === "firefox", "scripts/check-page sets BROWSER_KIND and BROWSER_PATH");
const scratch = mkdtempSync(join(tmpdir(), "stagefit-"));

/** Starts a browser that can reach no host.
 * @param {"light" | "dark"} scheme */
export function launchBrowser(scheme) {
  // Both browsers number them so.
  const number = ["dark", "light"].indexOf(scheme);
  const chromium = ["--host-resolver-rules=MAP * ~NOTFOUND", `--blink-settings=preferredColorScheme=${number}`];
  if (process.getuid?.() === 0) chromium.push("--no-sandbox");
  return puppeteer.launch({
    browser: kind === "firefox" ? kind : "chrome",
    executablePath,
    args: kind === "chrome" ? chromium : [],
    extraPrefsFirefox: { "network.dns.disabled": true, "layout.css.prefers-color-scheme.content-override": number },
    defaultViewport: { width: 1400, height: 900 },
  });
}

const lightBrowser = await launchBrowser("light");
after(async () => {
  await lightBrowser.close();
  rmSync(scratch, { recursive: true });
});

/** Writes a scratch file, and returns its path.
 * @type {(name: string, content: string) => string} */
export function writeScratchFile(name, content) {
  writeFileSync(join(scratch, name), content);
  return join(scratch, name);
}

/** @type {(chip: unknown, blocks: unknown[], rules?: object) => string} */
export const writeProgram = (chip, blocks, rules) =>
  writeScratchFile("program.json", JSON.stringify({ format: "stagefit-program", version: 2, chip, blocks, ...rules }));

/** Returns its stdout.
 * @type {(args: string[], exitCode?: number) => string} */
export function runStagefit(args, exitCode = 0) {
  const run = spawnSync(resolveProjectPath("target/release/stagefit"), args, { encoding: "utf8" });
  assert.equal(run.status, exitCode, run.stdout + run.stderr);
  return run.stdout;
}

let pages = 0;

/**
 * Opens the output of `stagefit report ...args`. The test fails if the page logs an error or asks for anything else.
 * @param {import("node:test").TestContext} test
 * @param {string[]} args
 */
export async function openReport(test, args, exitCode = 0, { browser = lightBrowser, extension = "html" } = {}) {
  const path = join(scratch, `report-${++pages}.${extension}`);
  runStagefit(["report", ...args, "-o", path], exitCode);
  const [page, url] = [await browser.newPage(), pathToFileURL(path).href];
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => faults.push(message.text()));
  page.on(
    "request",
    (request) => /^(data|about):/.test(request.url()) || request.url().startsWith(url) || faults.push(request.url()),
  );
  test.after(async () => {
    if (browser.connected) await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

/** The visible text of each element that matches.
 * @type {(page: Page, selector: string) => Promise<string[]>} */
export const getTexts = (page, selector) =>
  page.$$eval(selector, (all) =>
    all.map((one) =>
      (one instanceof HTMLElement && one.checkVisibility() ? one.innerText : "").replace(/\s+/g, " ").trim(),
    ),
  );

/** Expects each of `parts` in the visible text of an element.
 * @type {(page: Page, selector: string, ...parts: string[]) => Promise<void>} */
export async function assertShows(page, selector, ...parts) {
  const [text = ""] = await getTexts(page, selector);
  for (const part of parts) assert(text.includes(part), `no "${part}" in ${selector}: ${text.slice(0, 2000)}`);
}

/** @type {(page: Page, selector: string) => Promise<number>} */
export const countElements = (page, selector) =>
  page.evaluate((all) => document.querySelectorAll(all).length, selector);

/** The blocks that have a mark among the stages.
 * @type {(page: Page, mark: string) => Promise<(string | undefined)[]>} */
export const listMarkedBlocks = (page, mark) =>
  page.$$eval(`.stages button.${mark}`, (all) => all.map((one) => one.getAttribute("data-block") ?? "").sort());

/** Whether an element is in the window, with nothing on top of it.
 * @type {(page: Page, selector: string) => Promise<boolean>} */
export const isOnScreen = (page, selector) =>
  page.$eval(selector, (one) => {
    const { x, y, width, height } = one.getBoundingClientRect();
    return one.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

/** Presses keys, and returns the text of what then has the focus.
 * @type {(page: Page, ...keys: (import("puppeteer-core").KeyInput | "Shift+Tab")[]) => Promise<string | undefined>} */
export async function pressKeys(page, ...keys) {
  for (const key of keys) {
    if (key === "Shift+Tab") await page.keyboard.down("Shift");
    await page.keyboard.press(key === "Shift+Tab" ? "Tab" : key);
    if (key === "Shift+Tab") await page.keyboard.up("Shift");
  }
  return page.evaluate(() => document.activeElement?.textContent);
}

/** Types into the search box, in place of what it held.
 * @type {(page: Page, query: string) => Promise<void>} */
export async function typeSearch(page, query) {
  await page.$eval("#search", (box) => /** @type {HTMLElement} */ (box).blur());
  await page.keyboard.type(`/${query}`);
}

/** Goes back or forward, as the browser's buttons do.
 * @type {(page: Page, steps: number) => Promise<unknown>} */
export const navigateHistory = (page, steps) =>
  page.evaluate((steps) => {
    history.go(steps);
    return new Promise((done) => addEventListener("popstate", () => done(null), { once: true }));
  }, steps);
