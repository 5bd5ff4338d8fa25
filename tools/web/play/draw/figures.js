import { BUILT } from "../building.js";
import { DEPTH, LEAN, RISE } from "./camera.js";
import { hueOf, line, oval, polygon, slab } from "./paint.js";

/** @import { Pen } from "./paint.js" */
/** @import { Thing } from "./renderer.js" */

/**
 * How a type of entity is drawn: in metres, with its foot at the origin and y down.
 * `stride` swings from -1 to 1 while it walks.
 * @typedef {object} Figure
 * @property {number} height
 * @property {number} radius
 * @property {(pen: Pen, thing: Thing, stride: number, seconds: number) => void} draw
 */

/** @param {number} yaw */
const facing = (yaw) => [Math.sin(yaw) + Math.cos(yaw) * LEAN, -Math.cos(yaw) * DEPTH];

/**
 * @param {(thing: Thing) => string} coat
 * @param {string} hat
 * @returns {Figure}
 */
function person(coat, hat) {
  return {
    height: 2.05,
    radius: 0.55,
    draw(pen, thing, stride) {
      if (thing.health === 0) pen.rotate(Math.PI / 2);
      const [right, down] = facing(thing.yaw);
      const gun = () => thing.player && line(pen, "#27303b", 0.17, [[right * 0.3, -0.95 + down * 0.3], [right * 0.95, -0.95 + down * 0.95]]);
      if (down < 0) gun();
      line(pen, "#2d3748", 0.24, [[-0.17, -0.6], [-0.17 + stride * 0.22, -0.1]]);
      line(pen, "#2d3748", 0.24, [[0.17, -0.6], [0.17 - stride * 0.22, -0.1]]);
      pen.translate(0, -Math.abs(stride) * 0.06);
      slab(pen, "#1d2733", [-0.46, -1.38, 0.92, 0.96], 0.3);
      slab(pen, coat(thing), [-0.41, -1.33, 0.82, 0.86], 0.26);
      oval(pen, "#1d2733", 0, -1.62, 0.42);
      oval(pen, hat, 0, -1.62, 0.37);
      if (down > -0.4) {
        oval(pen, "#f6d0a8", right * 0.07, -1.53, 0.29, 0.27);
        for (const eye of [-0.11, 0.11]) oval(pen, "#1d2733", right * 0.13 + eye, -1.55, 0.045);
      }
      if (down >= 0) gun();
    },
  };
}

/**
 * @param {string} fur
 * @param {string} dark
 * @param {boolean} antlers
 * @returns {Figure}
 */
function animal(fur, dark, antlers) {
  return {
    height: 1.7,
    radius: 0.85,
    draw(pen, thing, stride) {
      if (facing(thing.yaw)[0] < 0) pen.scale(-1, 1);
      [-0.5, -0.3, 0.3, 0.5].forEach((x, i) => line(pen, dark, 0.13, [[x, -0.7], [x + stride * (i % 2 ? 0.2 : -0.2), -0.05]]));
      line(pen, antlers ? "#fff4e0" : dark, 0.2, [[-0.65, -0.9], antlers ? [-0.8, -1.05] : [-1.15, -0.7]]);
      oval(pen, fur, 0, -0.8, 0.75, 0.34);
      const head = antlers ? -1.35 : -1;
      line(pen, fur, 0.32, [[0.5, -0.85], [0.75, head], [1.02, head + 0.08]]);
      oval(pen, antlers ? "#222" : "#ffd24a", 0.85, head - 0.03, 0.05);
      if (antlers) line(pen, "#f0e2c4", 0.07, [[0.4, -1.95], [0.7, -1.5], [0.8, -1.75], [1, -1.95]]);
      else polygon(pen, dark, [[0.55, -1.1], [0.63, -1.45], [0.8, -1.12]]);
    },
  };
}

/** @type {Figure} */
const spruce = {
  height: 4 * RISE,
  radius: 0.95,
  draw(pen, thing) {
    if (thing.pending) pen.globalAlpha *= 0.5;
    slab(pen, "#5d402b", [-0.15, -0.8, 0.3, 0.85], 0.08);
    for (const [base, half, tip] of [[-0.55, 1.05, -2], [-1.3, 0.82, -2.7], [-2.05, 0.58, -3.4]]) {
      polygon(pen, thing.pending ? "#e6fbff" : "#23906f", [[-half, base], [0, base + 0.15], [half, base], [0, tip]]);
      polygon(pen, thing.pending ? "#a9dcea" : "#146453", [[0, base + 0.15], [half, base], [0, tip]]);
    }
  },
};

/** @type {Figure} */
const item = {
  height: 1.1,
  radius: 0.5,
  draw(pen, thing, _, seconds) {
    oval(pen, "rgb(255 240 160 / 0.4)", 0, 0, 0.8, 0.45);
    pen.translate(0, -0.4 - 0.1 * Math.sin(seconds * 3 + thing.x));
    if (thing.goods === "wood") {
      for (const [x, y] of [[-0.08, 0.08], [0.08, -0.2]]) {
        line(pen, "#7d5230", 0.3, [[x - 0.35, y], [x + 0.35, y]]);
        oval(pen, "#ecc58c", x + 0.37, y, 0.13);
      }
    } else {
      const hue = thing.goods === "coin" ? 45 : hueOf(thing.goods ?? "");
      oval(pen, `hsl(${hue} 80% 34%)`, 0, -0.1, 0.38);
      oval(pen, `hsl(${hue} 95% 62%)`, -0.02, -0.12, 0.3);
      line(pen, "#fffbe6", 0.08, [[-0.02, -0.25], [-0.02, 0]]);
    }
  },
};

/** @type {Figure} */
const portal = {
  height: 3.4,
  radius: 1.3,
  draw(pen, thing, _, seconds) {
    const hue = 175 + (hueOf(thing.label ?? "") % 100);
    oval(pen, `hsl(${hue} 90% 70% / 0.35)`, 0, 0, 1.9, 1.1);
    oval(pen, "#39404f", 0, -1.6, 1.3, 1.8);
    for (let ring = 0; ring < 5; ring++) {
      const size = 1 - ring * 0.19, turn = seconds * 2.5 + ring * 1.2;
      oval(pen, `hsl(${hue + ring * 8} 75% ${55 + ring * 9}%)`, Math.cos(turn) * ring * 0.04, -1.6 + Math.sin(turn) * ring * 0.05, 1.08 * size, 1.58 * size);
    }
  },
};

/** @type {Figure} */
const well = {
  height: 2.4,
  radius: 1,
  draw(pen) {
    slab(pen, "#868f97", [-0.85, -0.8, 1.7, 1.05], 0.35);
    oval(pen, "#b9c0c4", 0, -0.7, 0.85, 0.42);
    oval(pen, "#3b86b8", 0, -0.7, 0.6, 0.26);
    for (const x of [-0.75, 0.75]) line(pen, "#69452e", 0.14, [[x, -0.7], [x, -1.8]]);
    polygon(pen, "#c4573f", [[-1.1, -1.7], [1.1, -1.7], [0.7, -2.35], [-0.7, -2.35]]);
  },
};

/** @type {Figure} */
const projectile = {
  height: 0.3,
  radius: 0.2,
  draw(pen) {
    oval(pen, "rgb(255 150 60 / 0.45)", 0, 0, 0.42);
    oval(pen, "#fff1b8", 0, 0, 0.2);
  },
};

/** @type {Figure} */
const unknown = {
  height: 1.4,
  radius: 0.6,
  draw(pen, thing) {
    const hue = hueOf(thing.type);
    polygon(pen, `hsl(${hue} 65% 66%)`, [[0, 0], [-0.55, -0.75], [0, -1.4], [0.55, -0.75]]);
    polygon(pen, `hsl(${hue} 55% 48%)`, [[0, 0], [0, -1.4], [0.55, -0.75]]);
  },
};

const player = person((thing) => (thing.self ? "#ffd23f" : `hsl(${hueOf(thing.label ?? "")} 72% 62%)`), "#5a3a28");

const FIGURES = new Map([
  ["villager", person(() => "#b9a58a", "#d9b95c")],
  ["guard", person(() => "#a33b3b", "#b8c2cc")],
  ["deer", animal("#b98049", "#7d5230", true)],
  ["wolf", animal("#7c8591", "#4b535e", false)],
  ["spruce-tree", spruce],
  ...Object.entries({ item, portal, well, projectile }),
]);

/** @param {Thing} thing */
export function figureOf(thing) {
  return thing.player ? player : (FIGURES.get(thing.type) ?? unknown);
}

/** What is written over a thing. Types with no figure of their own show their name. @param {Thing} thing */
export function captionOf(thing) {
  return thing.label || (figureOf(thing) === unknown && !(thing.solid && BUILT.has(thing.type)) ? thing.type : "");
}
