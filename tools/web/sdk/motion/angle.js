const ANGLE_UNIT = (2 * Math.PI) / 65536;
const TAYLOR_DIVISORS = [156, 110, 72, 42, 20, 6];

/**
 * Rounds radians to 1/65536 turn.
 * @param {number} radians
 */
export function packAngle(radians) {
  const reduced = Math.abs(radians) > 1e6 ? radians % (2 * Math.PI) : radians;
  return Math.floor(reduced / ANGLE_UNIT + 0.5) & 0xffff;
}

/**
 * Returns radians in [−π, π).
 * @param {number} packed
 */
export function unpackAngle(packed) {
  return ((packed << 16) >> 16) * ANGLE_UNIT;
}

/**
 * Unlike Math.sin and Math.cos, this gives the same bits in every engine.
 * @param {number} radians
 */
export function sinCos(radians) {
  const packed = packAngle(radians);
  return { sin: sine(packed), cos: sine((packed + 16384) & 0xffff) };
}

/** @param {number} packed */
function sine(packed) {
  let folded = packed & 32767;
  if (folded > 16384) folded = 32768 - folded;
  let sum = 1;
  if (folded < 16384) {
    const x = folded * ANGLE_UNIT;
    const square = x * x;
    for (const divisor of TAYLOR_DIVISORS) sum = 1 - (square * sum) / divisor;
    sum = Math.min(sum * x, 1);
  }
  return packed >= 32768 ? 0 - sum : sum;
}
