// Draws the page, and answers clicks and keys. The address names what is open, so that Back and links work.

import { byId, setContent } from "./dom.js";
import { getBlock, readers, report, writers } from "./data.js";
import { Details } from "./details.js";
import { getPlacedButton, indexPlacedButtons, showMarks } from "./marks.js";
import { renderReasons } from "./reasons.js";
import { renderPlacement } from "./stages.js";
import { renderSummary } from "./summary.js";

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const ownChoice = /** @type {HTMLInputElement} */ (byId("own"));
const givenChoice = /** @type {HTMLInputElement} */ (byId("given"));
const panel = byId("details");
/** In a notebook the page is the content of a frame, whose address it may not change. */
const hasAddress = location.protocol !== "about:";

/** @type {Layout | null | undefined} */
let layout;
/** @type {Details} */
let details;
/** @type {Subject | null} */
let subject = null;
/** Where the focus returns when the panel closes.
 * @type {HTMLElement} */
let returnTo = searchBox;

/** The panel's last state in each history entry. Its elements are kept, so that unfolded lists stay unfolded.
 * @type {Map<string, { view: View, scrollTop: number }>} */
const savedPanels = new Map();
/** The view of the open block or variable, and its key in `savedPanels`.
 * @type {{ key: string, view: View } | null} */
let openPanel = null;

/** The state tells apart two entries with the same address. */
const getEntryKey = () => `${history.state}${formatFragment()}`;

/** Tells the style sheet how high the bars are that stay on top. Their lines wrap, so it cannot know. */
function measureBars() {
  for (const [name, bar] of Object.entries({ toolbar: "#toolbar", head: ".stages thead" })) {
    const height = document.querySelector(bar)?.getBoundingClientRect().height ?? 0;
    document.documentElement.style.setProperty(`--${name}`, `${height}px`);
  }
}

/** Shows the chosen placement, with the panel open on `next`.
 * @param {Subject | null} next
 * @param {boolean} restoresPanel Whether the panel returns to its last state in the current history entry. */
function show(next, restoresPanel = false) {
  if (openPanel) savedPanels.set(openPanel.key, { view: openPanel.view, scrollTop: panel.scrollTop });
  const chosen = (ownChoice.checked ? report.best : report.given) ?? report.given ?? report.best;
  if (chosen !== layout) {
    [layout, details] = [chosen, new Details(chosen)];
    setContent(byId("placement"), renderPlacement(chosen));
    indexPlacedButtons();
    measureBars();
  }
  subject = next;
  const saved = restoresPanel ? savedPanels.get(getEntryKey()) : undefined;
  const view = saved?.view ?? (next && details[next.kind](next.name));
  openPanel = view && next?.kind !== "search" ? { key: getEntryKey(), view } : null;
  setContent(byId("subject"), view?.content);
  panel.hidden = !view;
  panel.scrollTop = saved?.scrollTop ?? 0;
  showMarks(view?.marks ?? {});
}

/** The part of the address that names what is shown. A search is only the way to something, so it has none. */
function formatFragment(shown = subject) {
  const fields = new URLSearchParams(shown && shown.kind !== "search" ? { [shown.kind]: shown.name } : {});
  if (ownChoice.checked) fields.set("placement", "own");
  return `#${fields}`;
}

function showAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [block, variable] = [fields.get("block"), fields.get("variable")];
  (fields.get("placement") === "own" ? ownChoice : givenChoice).checked = true;
  if (block !== null && getBlock(block)) show({ kind: "block", name: block }, true);
  else if (variable !== null && (readers.has(variable) || writers.has(variable)))
    show({ kind: "variable", name: variable }, true);
  else show(null);
}

/** Shows `next`, as a step that Back undoes.
 * @param {Subject | null} next */
function visit(next) {
  const fragment = formatFragment(next);
  if (hasAddress && fragment !== (location.hash || "#")) history.pushState(Math.random(), "", fragment);
  show(next);
}

/** @param {HTMLElement} button */
function openDetails(button) {
  const { block, variable = "" } = button.dataset;
  if (!panel.contains(button)) returnTo = button;
  visit(block === undefined ? { kind: "variable", name: variable } : { kind: "block", name: block });
  // The stages stay in view beside the panel, so the arrow keys can go on from there.
  if (!byId("placement").contains(button)) panel.focus({ preventScroll: true });
}

function showResults() {
  const query = searchBox.value.trim();
  returnTo = searchBox;
  show(query === "" ? null : { kind: "search", name: query });
}

function closePanel() {
  visit(null);
  searchBox.value = "";
  // Its button is gone if the other placement has been drawn since.
  (returnTo.isConnected ? returnTo : (getPlacedButton(returnTo.dataset.block ?? "") ?? searchBox)).focus();
}

document.title = [report.title, document.title].filter(Boolean).join(": ");
setContent(byId("summary"), renderSummary());
setContent(byId("reasons"), renderReasons());
if (report.given_is_compilers) givenChoice.nextSibling?.replaceWith(" The compiler's placement");
byId("choice").hidden = !(report.given && report.best);
// Back scrolls to what it opens.
history.scrollRestoration = "manual";
showAddress();

addEventListener("popstate", showAddress);
addEventListener("resize", measureBars);
byId("choice").addEventListener("change", () => {
  show(subject);
  if (hasAddress) history.replaceState(history.state, "", formatFragment());
});
byId("close").addEventListener("click", closePanel);
searchBox.addEventListener("input", showResults);
searchBox.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  showResults();
  const first = byId("subject").querySelector("button");
  if (event.key === "Enter") first?.click();
  else first?.focus();
});
document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("[data-block], [data-variable]");
  if (button instanceof HTMLElement) openDetails(button);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !panel.hidden) closePanel();
  // Esc can leave the focus in the empty search box, where "/" must start a search as it does elsewhere.
  if (event.key === "/" && (event.target !== searchBox || searchBox.value === "")) {
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  }
});
