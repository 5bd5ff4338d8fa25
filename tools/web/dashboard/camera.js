/** @import {Bounds} from "./types.js" */

/** A view from above, north up, that the pointer drags and the wheel zooms. */
export class Camera {
  x = 0;
  z = 0;
  /** Pixels to the metre. */
  scale = 1;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    new ResizeObserver(() => ([this.width, this.height] = [canvas.clientWidth, canvas.clientHeight])).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
    canvas.addEventListener("pointermove", (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      this.x -= event.movementX / this.scale;
      this.z += event.movementY / this.scale;
    });
    canvas.addEventListener("wheel", (event) => this.#zoom(event), { passive: false });
  }

  /** @param {WheelEvent} event */
  #zoom(event) {
    event.preventDefault();
    const scale = Math.min(80, Math.max(1e-4, this.scale * Math.exp(-event.deltaY / 500)));
    const shift = 1 / this.scale - 1 / scale;
    this.x += (event.offsetX - this.width / 2) * shift;
    this.z -= (event.offsetY - this.height / 2) * shift;
    this.scale = scale;
  }

  /**
   * @param {number} x
   * @param {number} z
   */
  project(x, z) {
    return [this.width / 2 + (x - this.x) * this.scale, this.height / 2 - (z - this.z) * this.scale];
  }

  /** @param {Bounds[]} all */
  fit(all) {
    if (all.length === 0) return;
    const [west, east] = [Math.min(...all.map((b) => b.west)), Math.max(...all.map((b) => b.east))];
    const [south, north] = [Math.min(...all.map((b) => b.south)), Math.max(...all.map((b) => b.north))];
    [this.x, this.z] = [(west + east) / 2, (south + north) / 2];
    this.scale = 0.94 * Math.min(this.canvas.clientWidth / (east - west), this.canvas.clientHeight / (north - south));
  }
}
