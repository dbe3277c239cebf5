// SPDX-License-Identifier: Apache-2.0
// The colours of boxes, which the style sheet gives for each theme.

const FAMILY_COUNT = 8;

/** @param {string} colour "#rrggbb" */
function channelsOf(colour) {
  return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}

/** @type {Map<number, number>} */
const familySlots = new Map();

/**
 * The first families all get different colours, and each keeps its colour.
 * @param {number} family
 */
function slotOf(family) {
  if (!familySlots.has(family)) {
    familySlots.set(family, familySlots.size < FAMILY_COUNT ? familySlots.size : family % FAMILY_COUNT);
  }
  return familySlots.get(family) || 0;
}

/** @param {Box[]} boxes their families take their colours now, those that cover the most first */
export function reserveColours(boxes) {
  /** @type {Map<number, number>} */
  const areas = new Map();
  for (const { frame, width } of boxes) areas.set(frame.family, (areas.get(frame.family) || 0) + width);
  for (const [family] of [...areas].sort((a, b) => b[1] - a[1])) slotOf(family);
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
    this.noiseMark = read("flame-noise");
    this.match = read("flame-match");
    this.matchText = read("flame-match-text");
    this.text = read("flame-text");
    this.mutedText = read("muted");
    this.outline = read("text");
    this.fontFamily = read("sans");
  }

  /**
   * A package has one colour, and unnamed code none.
   * @param {FlameFrame} frame
   */
  familyFill(frame) {
    return frame.unnamed ? this.neutral : this.families[slotOf(frame.family)];
  }

  /**
   * The stronger the colour, the more of the box is change.
   * @param {Box} box
   * @param {number} least a box counts as at least this wide, so that a stray sample does not glare
   */
  changeFill(box, least) {
    const change = (box.after - box.before) / Math.max(box.after, box.before, least);
    const target = channelsOf(change > 0 ? this.growth : this.shrinkage);
    const mixed = channelsOf(this.neutral).map((from, index) => from + (target[index] - from) * Math.abs(change));
    return `rgb(${mixed.map(Math.round).join(",")})`;
  }
}
