// SPDX-License-Identifier: Apache-2.0
// The colours of boxes, which the style sheet gives for each theme.

const FAMILY_COUNT = 8;

/** @param {string} colour "#rrggbb" */
function channelsOf(colour) {
  return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}

export class Palette {
  constructor() {
    const style = getComputedStyle(document.documentElement);
    const read = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
    this.families = Array.from({ length: FAMILY_COUNT }, (_, index) => read(`flame-${index}`));
    this.neutral = read("flame-neutral");
    this.growth = read("flame-growth");
    this.shrinkage = read("flame-shrinkage");
    this.growthMark = read("growth");
    this.shrinkageMark = read("shrinkage");
    this.match = read("flame-match");
    this.matchText = read("flame-match-text");
    this.text = read("flame-text");
    this.mutedText = read("muted");
    this.outline = read("text");
    this.font = `12px ${read("sans")}`;
  }

  /**
   * A comparison shows how much of the box is change; otherwise a package has one colour, and unnamed code none.
   * @param {Box} box
   * @param {boolean} isComparison
   */
  fillOf(box, isComparison) {
    const { frame } = box;
    if (!isComparison) {
      const isNamed = frame.function !== "" || frame.file;
      return isNamed ? this.families[frame.family % FAMILY_COUNT] : this.neutral;
    }
    if (frame.within_noise) return this.neutral;
    const change = (box.after - box.before) / Math.max(box.after, box.before);
    const target = channelsOf(change > 0 ? this.growth : this.shrinkage);
    const mixed = channelsOf(this.neutral).map((from, index) => from + (target[index] - from) * Math.abs(change));
    return `rgb(${mixed.map(Math.round).join(",")})`;
  }
}
