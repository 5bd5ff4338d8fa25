// Numbers here pass 32 bits, so they are built by arithmetic rather than by shifts.

/** @type {(cause: string) => Error} */
export const malformed = (cause) => new Error(`malformed snapshot: ${cause}`);

/** @type {(value: number) => number} */
export const unzigzag = (value) => (value % 2 === 0 ? value / 2 : -(value + 1) / 2);

const MAX_VARINT_BYTES = 10;

/** Reads bits from the lowest of each byte upwards. It throws past the end. */
export class Reader {
  #bytes;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  bit() {
    if (this.#at >= this.#bytes.length * 8) throw malformed("it is cut short");
    const at = this.#at++;
    return (this.#bytes[at >> 3] >> (at & 7)) & 1;
  }

  /** @param {number} count */
  bits(count) {
    let value = 0;
    for (let i = 0, weight = 1; i < count; i++, weight *= 2) value += this.bit() * weight;
    return value;
  }

  /** @param {number} limit */
  varint(limit) {
    let value = 0;
    for (let i = 0, weight = 1; i < MAX_VARINT_BYTES; i++, weight *= 128) {
      value += this.bits(7) * weight;
      if (value > limit) break;
      if (!this.bit()) return value;
    }
    throw malformed("a number is too large");
  }

  /**
   * Reads an exponential-Golomb code.
   * @param {number} order
   */
  unsigned(order) {
    let width = order;
    while (!this.bit()) width++;
    const value = this.bits(width) + (2 ** width - 2 ** order);
    if (!Number.isSafeInteger(value)) throw malformed("a number is too large");
    return value;
  }

  /** @param {number} order */
  signed(order) {
    return unzigzag(this.unsigned(order));
  }

  /** Reports whether only zero bits are left. */
  exhausted() {
    for (let i = this.#at >> 3, skipped = this.#at & 7; i < this.#bytes.length; i++, skipped = 0) {
      if (this.#bytes[i] >> skipped) return false;
    }
    return true;
  }

  /** Returns the whole bytes that are left, without copying them. */
  rest() {
    return this.#bytes.subarray((this.#at + 7) >> 3);
  }
}
