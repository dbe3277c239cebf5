// SPDX-License-Identifier: Apache-2.0
// Times of the timeline, which are nanoseconds from the first sample, and what threads do in them.

import { formatValue } from "../lib/format.js";

/** In the order of the server's measures and amounts. */
export const ACTIVITIES = ["running", "blocked", "runnable"];

export const TIME_UNITS = [
  { name: "ns", size: 1 },
  { name: "us", size: 1e3 },
  { name: "ms", size: 1e6 },
  { name: "s", size: 1e9 },
];

/** @param {number} nanos */
export function formatDuration(nanos) {
  return formatValue(/** @type {Header} */ ({ units: TIME_UNITS }), nanos);
}

/**
 * Seconds, rounded to the greatest power of ten within `precision`.
 * @param {number} nanos
 * @param {number} precision
 */
export function formatSeconds(nanos, precision) {
  const digits = Math.min(Math.max(9 - Math.floor(Math.log10(precision)), 0), 9);
  return (nanos / 1e9).toFixed(digits).replace(/\.0*$|(\.\d*?)0+$/, "$1");
}

/**
 * As the option `time` takes it.
 * @param {Stretch} stretch
 * @param {number} [precision]
 */
export function formatStretch({ start, end }, precision = 1) {
  return `${formatSeconds(start, precision)}-${formatSeconds(end, precision)}`;
}

/**
 * @param {Stretch} whole
 * @param {Span} span
 * @returns {Stretch}
 */
export function partOf({ start, end }, span) {
  const from = Math.floor(start + span.from * (end - start));
  return { start: from, end: Math.max(Math.ceil(start + span.to * (end - start)), from + 1) };
}

/**
 * Multiples of 1, 2 or 5 times a power of ten, at most `most` of them.
 * @param {Stretch} stretch
 * @param {number} most
 */
export function roundMarks({ start, end }, most) {
  const least = Math.max((end - start) / Math.max(most, 1), 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
  const first = Math.ceil(start / step);
  return { step, marks: Array.from({ length: Math.floor(end / step) - first + 1 }, (_, i) => (first + i) * step) };
}

/**
 * What an activity is called. Running that is not measured in time goes by its sample type.
 * @param {Measure} measure
 * @param {number} activity
 */
export function activityName(measure, activity) {
  return measure.is_time || activity > 0 ? ACTIVITIES[activity] : measure.type;
}

/**
 * The name and the amount of each activity that has one.
 * @param {(Measure | null)[]} measures
 * @param {number[]} amounts
 * @param {Header} header
 * @returns {[string, string][]}
 */
export function describeAmounts(measures, amounts, header) {
  return measures.flatMap((measure, activity) => {
    const amount = amounts[activity];
    if (!measure || !amount) return [];
    const count = measure.column === header.column ? formatValue(header, amount) : String(Math.round(amount));
    return [[activityName(measure, activity), measure.is_time ? formatDuration(amount) : count]];
  });
}
