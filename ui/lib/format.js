// SPDX-License-Identifier: Apache-2.0
// Prints values as the text reports do.

/**
 * "1.50s", "20ms", "0".
 * @param {Header} header
 * @param {number} value
 */
export function formatValue(header, value) {
  let unit = header.units[0];
  for (const larger of header.units) {
    if (Math.abs(value) >= larger.size) unit = larger;
  }
  const digits = (value / unit.size).toFixed(2).replace(/\.00$/, "");
  return Number(digits) === 0 ? "0" : digits + unit.name;
}

/**
 * With a sign, if the profile is a comparison.
 * @param {Header} header
 * @param {number} value
 */
export function formatCost(header, value) {
  return (header.comparison !== "none" && value > 0 ? "+" : "") + formatValue(header, value);
}

/**
 * @param {number} value
 * @param {number} total
 */
export function formatShare(value, total) {
  const percent = total ? Math.abs((100 * value) / total) : 0;
  if (percent >= 99.95 && percent <= 100.05) return "100%";
  return `${percent >= 0.01 ? percent.toFixed(2) : Number(percent.toPrecision(1))}%`;
}

/**
 * "2.15s → 3.90s (+81%)".
 * @param {Header} header
 * @param {Balance} sides
 */
export function formatSides(header, { before, after }) {
  const percent = (100 * (after - before)) / before;
  let change = `${percent > 0 ? "+" : ""}${percent.toFixed(Math.abs(percent) < 10 ? 1 : 0)}%`;
  if (after === before) change = "no change";
  else if (before === 0) change = "new";
  return `${formatValue(header, before)} → ${formatValue(header, after)} (${change})`;
}

/**
 * "1.20s (30.77%)", or for a comparison both amounts.
 * @param {Header} header
 * @param {Balance} balance
 */
export function formatBalance(header, balance) {
  if (header.comparison === "totals") return formatSides(header, balance);
  const net = formatCost(header, balance.after - balance.before);
  if (header.comparison === "none") return `${net} (${formatShare(balance.after, header.total)})`;
  return `${net} (grew ${formatValue(header, balance.after)}, shrank ${formatValue(header, balance.before)})`;
}

/**
 * "1 function", "2 functions".
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
