// Just enough of Protocol Buffers for the two messages that the SDK fetches as files.
import { unzigzag } from "./reader.js";

const [VARINT, FIXED64, BYTES, FIXED32] = [0, 1, 2, 5];

/** One message's fields, by number. A field that is absent reads as zero or as empty. */
export class Fields {
  /** @type {Map<number, (number | Uint8Array)[]>} */
  #values = new Map();

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    const cursor = new Cursor(bytes);
    while (!cursor.done) {
      const tag = cursor.varint();
      const field = Math.floor(tag / 8);
      const values = this.#values.get(field) ?? [];
      values.push(cursor.value(tag % 8));
      this.#values.set(field, values);
    }
  }

  /** @param {number} field */
  has(field) {
    return this.#values.has(field);
  }

  /** @param {number} field */
  unsigned(field) {
    const value = this.#values.get(field)?.at(-1);
    return typeof value === "number" ? value : 0;
  }

  /** @param {number} field */
  signed(field) {
    return unzigzag(this.unsigned(field));
  }

  /** @param {number} field */
  double(field) {
    const bytes = this.bytes(field);
    return bytes.length === 8 ? new DataView(bytes.buffer, bytes.byteOffset, 8).getFloat64(0, true) : 0;
  }

  /** @param {number} field */
  bytes(field) {
    return this.list(field).at(-1) ?? new Uint8Array();
  }

  /** @param {number} field */
  message(field) {
    return new Fields(this.bytes(field));
  }

  /**
   * A repeated field of bytes or of messages.
   * @param {number} field
   */
  list(field) {
    return (this.#values.get(field) ?? []).filter((value) => typeof value !== "number");
  }

  /**
   * A packed field of sint32.
   * @param {number} field
   */
  signedList(field) {
    const numbers = [];
    for (const bytes of this.list(field)) {
      const cursor = new Cursor(bytes);
      while (!cursor.done) numbers.push(unzigzag(cursor.varint()));
    }
    return numbers;
  }
}

class Cursor {
  #bytes;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  get done() {
    return this.#at >= this.#bytes.length;
  }

  varint() {
    let value = 0;
    for (let weight = 1; !this.done; weight *= 128) {
      const byte = this.#bytes[this.#at++];
      value += (byte & 0x7f) * weight;
      if (byte < 0x80) return value;
    }
    throw new Error("a message is cut short");
  }

  /** @param {number} wireType */
  value(wireType) {
    if (wireType === VARINT) return this.varint();
    if (wireType === FIXED64) return this.#take(8);
    if (wireType === BYTES) return this.#take(this.varint());
    if (wireType === FIXED32) return this.#take(4);
    throw new Error(`a message has a field of wire type ${wireType}`);
  }

  /** @param {number} length */
  #take(length) {
    if (!(length <= this.#bytes.length - this.#at)) throw new Error("a message is cut short");
    this.#at += length;
    return this.#bytes.subarray(this.#at - length, this.#at);
  }
}
