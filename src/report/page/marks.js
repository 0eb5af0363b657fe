// Marks the blocks that the open subject is about, and leads to those that are off screen.

import { byId, formatNumber, setContent } from "./dom.js";
import { indexBy } from "./data.js";
import { makeTabStop } from "./keyboard.js";

/** The buttons among the stages, by block. A divided table has several.
 * @type {Map<string, HTMLElement[]>} */
let placed = new Map();
/** @type {{ button: HTMLElement, mark: string }[]} */
let marked = [];

/** Call this when another placement has been drawn. */
export function indexPlacedButtons() {
  const buttons = byId("placement").lastElementChild?.querySelectorAll("button") ?? [];
  placed = indexBy([...buttons], (button) => [button.dataset.block ?? ""]);
}

/** @param {string} name */
export const getPlacedButton = (name) => placed.get(name)?.[0];

/** The marked buttons above the part of the window that nothing covers, in it, and below it, from top to bottom. */
function partitionMarks() {
  const edge = (/** @type {Element | null} */ cover) => cover?.getBoundingClientRect().bottom ?? 0;
  const top = Math.max(edge(byId("toolbar")), edge(document.querySelector(".stages thead")));
  const panel = byId("details");
  const bottom = getComputedStyle(panel).position === "fixed" ? panel.getBoundingClientRect().top : innerHeight;
  const boxes = [...new Set(marked.map(({ button }) => button))].map((button) => ({
    button,
    box: button.getBoundingClientRect(),
  }));
  boxes.sort((a, b) => a.box.top - b.box.top);
  const sides = indexBy(boxes, ({ box }) => [box.top < top ? "above" : box.bottom > bottom ? "below" : "shown"]);
  const [above, shown, below] = ["above", "shown", "below"].map((side) =>
    (sides.get(side) ?? []).map(({ button }) => button),
  );
  return { above, shown, below };
}

function countOffScreen() {
  const { above, below } = partitionMarks();
  setContent(byId("above"), `↑ ${formatNumber(above.length)} marked`);
  setContent(byId("below"), `↓ ${formatNumber(below.length)} marked`);
  [byId("above").hidden, byId("below").hidden] = [above.length === 0, below.length === 0];
}

/** Scrolls to a block, and lets Tab come back to it.
 * @param {HTMLElement | undefined} button */
function reveal(button) {
  if (!button) return;
  makeTabStop(button);
  button.scrollIntoView({ block: "nearest" });
}

/** Replaces the marks, and brings the open block into view, or else one of the others.
 * @param {Marks} marks */
export function showMarks(marks) {
  marked.forEach(({ button, mark }) => button.classList.remove(mark));
  marked = Object.entries(marks).flatMap(([mark, names]) =>
    names.flatMap((name) => (placed.get(name) ?? []).map((button) => ({ button, mark }))),
  );
  marked.forEach(({ button, mark }) => button.classList.add(mark));

  const candidates = marked.filter(({ mark }) => !marks.selected || mark === "selected").map(({ button }) => button);
  const shown = new Set(partitionMarks().shown);
  const focused = candidates.find((button) => button === document.activeElement);
  reveal(focused ?? candidates.find((button) => shown.has(button)) ?? candidates[0]);
  countOffScreen();
}

/** Scrolls to the nearest mark that is off screen.
 * @param {HTMLElement | undefined} button */
function jumpTo(button) {
  button?.scrollIntoView({ block: "center" });
  button?.focus({ preventScroll: true });
}

byId("above").addEventListener("click", () => jumpTo(partitionMarks().above.at(-1)));
byId("below").addEventListener("click", () => jumpTo(partitionMarks().below[0]));
for (const event of ["scroll", "resize"]) addEventListener(event, countOffScreen);
