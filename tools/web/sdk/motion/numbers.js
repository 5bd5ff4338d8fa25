const FORMAT = 1;
const LONGEST = 5;

/** Reads the numbers of a tile or a patch. It throws a RangeError at one that is wrong. */
export class NumberReader {
  #bytes;
  #what;
  #at = 1;

  /**
   * @param {Uint8Array} bytes
   * @param {"tile" | "patch"} what
   */
  constructor(bytes, what) {
    if (bytes.length === 0) throw new RangeError(`the ${what} is empty`);
    if (bytes[0] !== FORMAT) throw new RangeError(`the ${what} has format ${bytes[0]}, and this program reads format ${FORMAT}`);
    this.#bytes = bytes;
    this.#what = what;
  }

  /**
   * Reads a difference, and adds it to a base. The sum must be from low to high.
   * @param {number} base
   * @param {number} low
   * @param {number} high
   */
  after(base, low, high) {
    let zigzag = 0;
    for (let i = 0, weight = 1; i < LONGEST && this.#at < this.#bytes.length; i++, weight *= 128) {
      const byte = this.#bytes[this.#at++];
      zigzag += (byte & 127) * weight;
      if (byte >= 128) continue;
      const sum = base + (zigzag & 1 ? -(zigzag + 1) / 2 : zigzag / 2);
      if (sum < low || sum > high) break;
      return sum;
    }
    throw this.damage();
  }

  finish() {
    if (this.#at !== this.#bytes.length) throw this.damage();
  }

  damage() {
    return new RangeError(`the ${this.#what} is damaged`);
  }
}
