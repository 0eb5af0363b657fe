// Finds blocks and variables by a piece of their name.

import { readers, report, writers } from "./data.js";

/** @type {Subject[]} */
const findable = [
  ...report.blocks.map(({ name }) => /** @type {const} */ ({ kind: "block", name })),
  ...[...new Set([...writers.keys(), ...readers.keys()])].map(
    (name) => /** @type {const} */ ({ kind: "variable", name }),
  ),
];

/** Those that contain `query` in any letter case, the closest first: the shortest, and among those the ones that have
 * it as typed. So an exact match leads.
 * @param {string} query */
export function search(query) {
  const asTyped = (/** @type {Subject} */ { name }) => Number(name.includes(query));
  const found = findable.filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()));
  return found.sort((a, b) => a.name.length - b.name.length || asTyped(b) - asTyped(a));
}
