import { Surface, leftOf, pixelAt, topOf } from "./sheet.js";

/** @import { Sheet } from "./sheet.js" */

/** Two faces that are closer than this, in metres, are taken for the sides of one wall. No body fits between them. */
const THICKEST_WALL = 0.75;

/**
 * Gives a top to the walls that a cut has opened. Triangles do not say which of their sides is inside,
 * so this draws the line where each meets the cut, and fills the narrow gaps between such lines.
 * @param {Sheet} sheet
 * @param {Float32Array[]} meshes
 * @param {number} cut
 */
export function closeCut({ frame, heights, surfaces, lights }, meshes, cut) {
  const lines = meshes.flatMap((triangles) => linesAt(triangles, cut));
  const stride = 0.5 / frame.scale;
  /** @type {(x: number, z: number) => number} */
  const pixelOf = (x, z) => pixelAt(frame, leftOf(frame, x, cut, z), topOf(frame, cut, z));
  /** @param {number} pixel */
  const cover = (pixel) => {
    if (pixel < 0) return;
    heights[pixel] = cut;
    surfaces[pixel] = Surface.CUT;
    lights[pixel] = 0;
  };
  /** @param {(x: number, z: number, pixel: number, acrossX: number, acrossZ: number) => void} visit */
  const alongLines = (visit) => {
    for (const [fromX, fromZ, toX, toZ] of lines) {
      const length = Math.hypot(toX - fromX, toZ - fromZ);
      const alongX = (toX - fromX) / length, alongZ = (toZ - fromZ) / length;
      for (let metres = 0; metres < length; metres += stride) {
        const x = fromX + alongX * metres, z = fromZ + alongZ * metres, pixel = pixelOf(x, z);
        if (pixel >= 0) visit(x, z, pixel, -alongZ, alongX);
      }
    }
  };

  // A line is two pixels high, so that no search slips through it diagonally.
  const onLine = new Uint8Array(heights.length);
  alongLines((_x, _z, pixel) => {
    for (const part of [pixel, pixel - frame.width]) {
      onLine[part] = 1;
      cover(part);
    }
  });
  const clearOfOwnLine = 3.5 / frame.scale;
  alongLines((x, z, _pixel, acrossX, acrossZ) => {
    for (const side of [-1, 1]) {
      let gap = clearOfOwnLine;
      while (gap < THICKEST_WALL && !onLine[pixelOf(x + acrossX * side * gap, z + acrossZ * side * gap)]) gap += stride;
      if (gap >= THICKEST_WALL) continue;
      for (let metres = 0; metres < gap; metres += stride) cover(pixelOf(x + acrossX * side * metres, z + acrossZ * side * metres));
    }
  });
}

/**
 * Where triangles pass through a height: x and z of one end, then of the other.
 * @param {Float32Array} triangles
 * @param {number} y
 */
function linesAt(triangles, y) {
  const lines = [];
  for (let i = 0; i < triangles.length; i += 9) {
    const firstIsBelow = triangles[i + 1] < y;
    if (firstIsBelow === triangles[i + 4] < y && firstIsBelow === triangles[i + 7] < y) continue;
    const ends = [];
    for (let corner = 0; corner < 3; corner++) {
      const a = i + 3 * corner, b = i + 3 * ((corner + 1) % 3);
      if (triangles[a + 1] < y === triangles[b + 1] < y) continue;
      const share = (y - triangles[a + 1]) / (triangles[b + 1] - triangles[a + 1]);
      ends.push(triangles[a] + (triangles[b] - triangles[a]) * share, triangles[a + 2] + (triangles[b + 2] - triangles[a + 2]) * share);
    }
    lines.push(ends);
  }
  return lines;
}
