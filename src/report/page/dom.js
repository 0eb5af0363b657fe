// Builds elements. Strings only ever become text nodes or attribute values, so no name is read as markup.

/** How many items of a long list are drawn before the reader asks for more. */
const FIRST_SHOWN = 100;
/** A longer list starts folded, so that it does not bury what follows. */
const MAX_UNFOLDED = 20;

/** @type {(parent: Element, content: Content) => void} */
function append(parent, content) {
  if (Array.isArray(content)) content.forEach((item) => append(parent, item));
  else if (content || content === 0) parent.append(content instanceof Node ? content : String(content));
}

/**
 * @param {string} selector A tag and its classes, such as `p.note`.
 * @param {Content} [content]
 * @param {Record<string, string>} [attributes]
 */
export function element(selector, content, attributes = {}) {
  const [tag, ...classes] = selector.split(".");
  const created = document.createElement(tag);
  created.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) created.setAttribute(name, value);
  append(created, content);
  return created;
}

/** @type {(parent: Element, content: Content) => void} */
export function setContent(parent, content) {
  parent.replaceChildren();
  append(parent, content);
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {number} number */
export const formatNumber = (number) => number.toLocaleString("en");

/** @type {(count: number, noun: string, plural?: string) => string} */
export const formatCount = (count, noun, plural = `${noun}s`) =>
  `${formatNumber(count)} ${count === 1 ? noun : plural}`;

/** @type {(title: string, count: number) => string} */
export const formatTitle = (title, count) => `${title} (${formatNumber(count)})`;

/** A name that breaks across lines only after a dot or an underscore, if it can.
 * @param {string} name */
export const insertBreaks = (name) => name.split(/(?<=[._])/).map((word, index) => [index > 0 && element("wbr"), word]);

/** @type {(title: Content, ...content: Content[]) => HTMLElement} */
export const section = (title, ...content) => element("section", [element("h2", title), content]);

/** @type {(title: string, count: number, content: Content) => HTMLElement} */
export const renderDisclosure = (title, count, content) =>
  element(
    "details",
    [element("summary", formatTitle(title, count)), content],
    count > MAX_UNFOLDED ? {} : { open: "" },
  );

/** @type {(...content: Content[]) => HTMLElement} */
export const note = (...content) => element("p.note", content);

/** @type {(...cells: Content[]) => HTMLElement} */
export function tableRow(...cells) {
  const asCell = (/** @type {Content} */ cell) => (cell instanceof HTMLTableCellElement ? cell : element("td", cell));
  return element("tr", cells.map(asCell));
}

/** @type {(selector: string, headings: Content[], rows: Content) => HTMLElement} */
export function table(selector, headings, rows) {
  const head = headings.map((heading) => element("th", heading, { scope: "col" }));
  return element(`table.${selector}`, [element("thead", element("tr", head)), element("tbody", rows)]);
}

/**
 * The first of many items as list entries, and a button that draws the rest.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Content} draw
 */
export function renderLongList(items, draw) {
  const entries = (/** @type {T[]} */ some) => some.map((item) => element("li", draw(item)));
  const list = element("ul.entries", entries(items.slice(0, FIRST_SHOWN)));
  if (items.length <= FIRST_SHOWN) return list;
  const more = element("button.more", `Show all ${formatNumber(items.length)}`, { tabindex: "-1" });
  more.addEventListener("click", () => {
    more.parentElement?.remove();
    append(list, entries(items.slice(FIRST_SHOWN)));
    (list.children[FIRST_SHOWN].querySelector("button") ?? list.querySelector("button"))?.focus();
  });
  list.append(element("li", more));
  return list;
}
