// SPDX-License-Identifier: Apache-2.0
// Pans and zooms a picture inside a window.

const MOST_SCALE = 4;
const LEAST_DRAG = 4;

export class Camera {
  /** @param {HTMLElement} port */
  constructor(port) {
    this.port = port;
    /** @type {SVGSVGElement | null} */
    this.picture = null;
    this.size = { width: 1, height: 1 };
    /** The picture's point in the middle of the port. */
    this.centre = { x: 0, y: 0 };
    this.scale = 1;
    /** Whether the button last pressed moved the picture, so that its release is no click. */
    this.hasDragged = false;
    new ResizeObserver(() => this.apply()).observe(port);
    this.listen();
  }

  listen() {
    const { port } = this;
    let last = { x: 0, y: 0 };
    port.addEventListener("pointerdown", (event) => {
      last = event;
      this.hasDragged = false;
    });
    port.addEventListener("pointermove", (event) => {
      if (event.buttons !== 1 || (!this.hasDragged && Math.hypot(event.x - last.x, event.y - last.y) < LEAST_DRAG))
        return;
      this.hasDragged = true;
      port.setPointerCapture(event.pointerId);
      this.pan(last.x - event.x, last.y - event.y);
      last = event;
    });
    const onWheel = (/** @type {WheelEvent} */ event) => {
      event.preventDefault();
      const box = port.getBoundingClientRect();
      const factor = Math.exp(-Math.max(Math.min(event.deltaY, 40), -40) / (event.ctrlKey ? 100 : 250));
      this.zoom(factor, event.x - box.left - box.width / 2, event.y - box.top - box.height / 2);
    };
    port.addEventListener("wheel", onWheel, { passive: false });
  }

  /** @param {SVGSVGElement} picture */
  load(picture) {
    const { width, height } = picture.viewBox.baseVal;
    this.picture = picture;
    this.size = { width, height };
    picture.removeAttribute("width");
    picture.removeAttribute("height");
    this.port.replaceChildren(picture);
    this.fit();
  }

  fittingScale() {
    const { port, size } = this;
    return Math.min(port.clientWidth / size.width, port.clientHeight / size.height, 1.5) * 0.97;
  }

  fit() {
    this.scale = this.fittingScale();
    this.centre = { x: this.size.width / 2, y: this.size.height / 2 };
    this.apply();
  }

  /** @param {Element} part */
  shows(part) {
    const [inner, outer] = [part, this.port].map((each) => each.getBoundingClientRect());
    const isAbreast = inner.left >= outer.left && inner.right <= outer.right;
    return isAbreast && inner.top >= outer.top && inner.bottom <= outer.bottom;
  }

  /**
   * Brings a part of the picture near the middle, at no less than a scale, showing as little emptiness as it can.
   * @param {Element} part
   * @param {number} scale
   */
  approach(part, scale) {
    const [inner, outer] = [part, this.port].map((each) => each.getBoundingClientRect());
    const x = this.centre.x + (inner.left + inner.right - outer.left - outer.right) / 2 / this.scale;
    const y = this.centre.y + (inner.top + inner.bottom - outer.top - outer.bottom) / 2 / this.scale;
    this.scale = Math.max(this.scale, scale);
    const within = (/** @type {number} */ at, /** @type {number} */ size, /** @type {number} */ pixels) => {
      const half = Math.min(pixels / this.scale, size) / 2;
      return Math.min(Math.max(at, half), size - half);
    };
    this.centre = { x: within(x, this.size.width, outer.width), y: within(y, this.size.height, outer.height) };
    this.apply();
  }

  /**
   * @param {number} right in pixels
   * @param {number} down
   */
  pan(right, down) {
    const x = Math.min(Math.max(this.centre.x + right / this.scale, 0), this.size.width);
    this.centre = { x, y: Math.min(Math.max(this.centre.y + down / this.scale, 0), this.size.height) };
    this.apply();
  }

  /**
   * @param {number} factor
   * @param {number} [right] the point that stays in place, in pixels from the middle
   * @param {number} [down]
   */
  zoom(factor, right = 0, down = 0) {
    const scale = Math.min(Math.max(this.scale * factor, this.fittingScale() / 2), MOST_SCALE);
    const growth = scale / this.scale - 1;
    this.scale = scale;
    this.pan(right * growth, down * growth);
  }

  apply() {
    const [width, height] = [this.port.clientWidth / this.scale, this.port.clientHeight / this.scale];
    if (!this.picture || !(width > 0)) return;
    this.picture.setAttribute(
      "viewBox",
      [this.centre.x - width / 2, this.centre.y - height / 2, width, height].join(" ")
    );
  }
}
