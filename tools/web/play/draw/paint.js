/** @typedef {CanvasRenderingContext2D} Pen */

export const FONT = 'system-ui, "Segoe UI", Roboto, "Liberation Sans", sans-serif';
export const SHADOW = "rgb(12 28 30 / 0.26)";

/**
 * @param {Pen} pen
 * @param {string} colour
 * @param {number[][]} corners
 */
export function polygon(pen, colour, corners) {
  pen.fillStyle = colour;
  pen.beginPath();
  for (const [x, y] of corners) pen.lineTo(x, y);
  pen.fill();
}

/**
 * @param {Pen} pen
 * @param {string | CanvasGradient} colour
 * @param {number} x
 * @param {number} y
 * @param {number} across
 */
export function oval(pen, colour, x, y, across, down = across) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.ellipse(x, y, across, down, 0, 0, 2 * Math.PI);
  pen.fill();
}

/**
 * @param {Pen} pen
 * @param {string} colour
 * @param {number} width
 * @param {number[][]} points
 */
export function line(pen, colour, width, points) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.lineCap = pen.lineJoin = "round";
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
}

/**
 * @param {Pen} pen
 * @param {string} colour
 * @param {[x: number, y: number, width: number, height: number]} rectangle
 * @param {number} radius
 */
export function slab(pen, colour, rectangle, radius) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(...rectangle, radius);
  pen.fill();
}

/**
 * Text on a dark pill, centred on a pixel.
 * @param {Pen} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 */
export function tag(pen, text, x, y, colour = "#fff") {
  pen.font = `600 11px ${FONT}`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  const width = Math.min(pen.measureText(text).width, 260);
  slab(pen, "rgb(14 22 30 / 0.7)", [x - width / 2 - 6, y - 8, width + 12, 16], 8);
  pen.fillStyle = colour;
  pen.fillText(text, x, y + 0.5, width);
}

/**
 * A number from 0 to 1 that is always the same for the same integers.
 * @param {number} a
 * @param {number} b
 */
export function noise(a, b, salt = 0) {
  let n = Math.imul(a, 374761393) ^ Math.imul(b, 668265263) ^ Math.imul(salt + 1, 1442695041);
  n = Math.imul(n ^ (n >>> 13), 1274126177);
  return ((n ^ (n >>> 16)) >>> 0) / 2 ** 32;
}

/** @param {string} text */
export function hueOf(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  return Math.floor(noise(hash, 0) * 360);
}
