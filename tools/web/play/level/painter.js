import { obstacleTriangles } from "./shapes.js";

/** @import { Land } from "../draw/renderer.js" */
/** @import { Order } from "./picture.js" */
/** @import { Task } from "./worker.js" */

/** An order's answer: for each pixel its colour, its height and its `Surface`. @typedef {Omit<Order, "ground"> & {image: ImageBitmap, heights: Float32Array, surfaces: Uint8Array}} Picture */

/** How long one frame may spend on handing over tiles, in ms. */
const TIME_FOR_TILES = 4;

/** The page's end of the worker. It keeps the worker's triangles up to date, and has it paint one picture at a time. */
export class Painter {
  /** Rises whenever the triangles change. */
  version = 0;
  /** Why no pictures come, if they do not. */
  failure = "";
  #worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  /** The worker's number for each tile, patch and scene that it has. @type {Map<object, number>} */
  #sent = new Map();
  /** @type {((painted: Pick<Picture, "image" | "heights" | "surfaces">) => void) | undefined} */
  #waiting;

  constructor() {
    this.#worker.onmessage = ({ data }) => this.#waiting?.(data);
    this.#worker.onerror = ({ message }) => (this.failure = message || "its painter did not start");
  }

  get busy() {
    return Boolean(this.#waiting);
  }

  /** @param {Land} land */
  update({ level, obstacles, blocks }) {
    /** @type {Map<object, () => Float32Array>} */
    const wanted = new Map();
    if (level) wanted.set(level, () => obstacleTriangles(obstacles, blocks));
    for (const tile of level?.tiles.values() ?? []) wanted.set(tile, () => tile.triangles());
    // Each order brings its own ground, so a patch only has to raise the version.
    for (const patch of level?.patches.values() ?? []) wanted.set(patch, () => new Float32Array());

    for (const [source, mesh] of this.#sent) {
      if (wanted.has(source)) continue;
      this.#sent.delete(source);
      this.#send({ mesh });
      this.version++;
    }
    const deadline = performance.now() + TIME_FOR_TILES;
    for (const [source, triangles] of wanted) {
      if (this.#sent.has(source)) continue;
      this.version++;
      this.#sent.set(source, this.version);
      this.#send({ mesh: this.version, triangles: triangles() });
      if (performance.now() > deadline) return;
    }
  }

  /**
   * Call it only while the painter is not busy.
   * @param {Order} order
   * @param {(picture: Picture) => void} done
   */
  paint(order, done) {
    const { frame, centre, zones, floor } = order;
    this.#waiting = (painted) => {
      this.#waiting = undefined;
      done({ frame, centre, zones, floor, ...painted });
    };
    this.#send({ order });
  }

  /** @param {Task} task */
  #send(task) {
    this.#worker.postMessage(task);
  }
}
