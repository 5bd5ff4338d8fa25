import { DEPTH } from "./camera.js";
import { line, oval } from "./paint.js";

/** @import { Camera, Vec } from "./camera.js" */
/** @import { Pen } from "./paint.js" */

const MAX_EFFECTS = 64;

/** Marks that fade: tracers and ripples. */
export class Effects {
  /** @type {{born: number, life: number, at: Vec, draw: (pen: Pen, camera: Camera, age: number) => void}[]} */
  #live = [];

  /**
   * @param {Vec} from
   * @param {Vec} to
   * @param {boolean} hit
   */
  tracer(from, to, hit) {
    this.#add(260, { ...from, y: from.y - 1.5 }, (pen, camera, age) => {
      const [start, end] = [from, to].map(({ x, y, z }) => camera.project(x, y - 0.4, z));
      line(pen, "rgb(255 190 80 / 0.45)", 5, [start, end]);
      line(pen, "#fff8dc", 1.5, [start, end]);
      oval(pen, hit ? "#ff6b5e" : "#fff1b8", ...end, (0.2 + age * 0.5) * camera.scale);
    });
  }

  /**
   * @param {Vec} at
   * @param {string} colour
   */
  ripple({ x, y, z }, colour) {
    this.#add(1100, { x, y, z }, (pen, camera, age) => {
      const radius = (0.6 + 4 * Math.sqrt(age)) * camera.scale;
      pen.strokeStyle = colour;
      pen.lineWidth = 4;
      pen.beginPath();
      pen.ellipse(...camera.project(x, y, z), radius, radius * DEPTH, 0, 0, 2 * Math.PI);
      pen.stroke();
    });
  }

  /**
   * @param {Pen} pen
   * @param {Camera} camera
   * @param {(foot: Vec) => boolean} inSight whether someone who stood there would be drawn
   */
  draw(pen, camera, inSight) {
    const now = performance.now();
    this.#live = this.#live.filter(({ born, life }) => now - born < life);
    for (const { born, life, draw } of this.#live.filter(({ at }) => inSight(at))) {
      const age = (now - born) / life;
      pen.globalAlpha = 1 - age;
      draw(pen, camera, age);
    }
    pen.globalAlpha = 1;
  }

  /**
   * @param {number} life in milliseconds
   * @param {Vec} at the foot of whoever made it
   * @param {(pen: Pen, camera: Camera, age: number) => void} draw
   */
  #add(life, at, draw) {
    if (this.#live.push({ born: performance.now(), life, at, draw }) > MAX_EFFECTS) this.#live.shift();
  }
}
