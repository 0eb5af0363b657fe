// Makes each list of buttons one tab stop, with the arrow keys moving inside it.

import { element } from "./dom.js";

/** Those in a folded list cannot take the focus.
 * @param {Element} parent */
const listButtons = (parent) => [...parent.querySelectorAll("button")].filter((button) => button.checkVisibility());

/** Makes Tab enter the button's list at this button.
 * @param {HTMLElement} button */
export function makeTabStop(button) {
  button.closest('[role="group"]')?.querySelector('button[tabindex="0"]')?.setAttribute("tabindex", "-1");
  button.tabIndex = 0;
}

/** @type {(buttons: HTMLElement[], current: HTMLElement, key: string) => HTMLElement | undefined} */
function findDestination(buttons, current, key) {
  const index = buttons.indexOf(current);
  const lineOf = (/** @type {HTMLElement} */ button) => button.closest("tr, li");
  const isElsewhere = (/** @type {HTMLElement} */ button) => lineOf(button) !== lineOf(current);
  switch (key) {
    case "ArrowLeft":
      return buttons[index - 1];
    case "ArrowRight":
      return buttons[index + 1];
    case "ArrowUp": {
      const above = buttons.slice(0, index).findLast(isElsewhere);
      return above && buttons.find((button) => lineOf(button) === lineOf(above));
    }
    case "ArrowDown":
      return buttons.slice(index).find(isElsewhere);
    case "Home":
      return buttons[0];
    case "End":
      return buttons.at(-1);
  }
}

/** @type {(label: string, ...content: Content[]) => HTMLElement} */
export function renderArrowGroup(label, ...content) {
  const group = element("div", content, { role: "group", "aria-label": label });
  group.querySelector("button")?.setAttribute("tabindex", "0");
  group.addEventListener("focusin", ({ target }) => target instanceof HTMLButtonElement && makeTabStop(target));
  group.addEventListener("keydown", (event) => {
    if (!(event.target instanceof HTMLButtonElement) || event.altKey || event.metaKey) return;
    const next = findDestination(listButtons(group), event.target, event.key);
    if (next) event.preventDefault();
    next?.focus();
  });
  return group;
}
