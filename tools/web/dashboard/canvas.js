/**
 * Clears a canvas, and returns a pen that draws on it in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function freshPen(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} left
 * @param {number} top
 * @param {string} colour
 */
export function write(pen, text, left, top, colour, font = "12px") {
  pen.font = `${font} system-ui, "Liberation Sans", sans-serif`;
  pen.fillStyle = colour;
  pen.fillText(text, left, top);
}
