// SPDX-License-Identifier: Apache-2.0
// The report options, whose values come from the URL or else from the command line.

import { pageData } from "./dom.js";
import { ask } from "./server.js";
import { parameter } from "./url.js";

/** @type {{ site: Site, reply: Reply<any> }} */
export const firstData = pageData();
export const site = firstData.site;

/** @param {string} name */
function optionNamed(name) {
  const option = site.options.find((each) => each.name === name);
  if (!option) throw new Error(`there is no option ${name}`);
  return option;
}

function unsetParameters() {
  return parameter("unset").split(",").filter(Boolean);
}

/**
 * The value in force; a switch is "true" or "false".
 * @param {string} name as on the command line
 */
export function optionValue(name) {
  const option = optionNamed(name);
  const value = parameter(option.parameter);
  if (value) return option.is_switch ? String(/^[ty1]/i.test(value)) : value;
  return unsetParameters().includes(option.parameter) ? option.standard : option.given;
}

/**
 * The changes to the URL that give options these values. An empty value is the default.
 * @param {Record<string, string>} values by name
 * @returns {Changes}
 */
export function optionChanges(values) {
  /** @type {Changes} */
  const changes = {};
  const unset = new Set(unsetParameters());
  for (const [name, wanted] of Object.entries(values)) {
    const option = optionNamed(name);
    const value = wanted || option.standard;
    unset.delete(option.parameter);
    if (value === option.given) changes[option.parameter] = "";
    else changes[option.parameter] = option.is_switch ? value[0] : value;
    if (!value && option.given) unset.add(option.parameter);
  }
  return { ...changes, unset: [...unset].join(",") };
}

/**
 * Why the server would refuse the value, or "".
 * @param {string} name
 * @param {string} value
 * @returns {Promise<string>}
 */
export async function optionProblem(name, value) {
  if (!value) return "";
  const parameters = { literal: optionValue("literal"), [optionNamed(name).parameter]: value };
  const reply = await ask(`api/check?${new URLSearchParams(parameters)}`);
  return "error" in reply ? reply.error : reply.result || "";
}
