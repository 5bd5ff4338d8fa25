import { asError } from "../errors.js";

/** @import { Options, Timers } from "../types.js" */

const maxKeptBytes = 64 << 20;
// A download may take this long, in ms, and a millisecond more for so many bytes. Later tries may take longer.
const baseTimeout = 10_000;
const bytesPerMs = 20;
const firstPause = 250;
const longestPause = 4000;

/** Gets files from the session service by their digests, and keeps the latest. A browser's own cache keeps them between visits. */
export class Files {
  /** @type {Map<string, Uint8Array>} The one that was used longest ago is first. */
  #kept = new Map();
  #keptBytes = 0;
  #options;
  #timers;

  /**
   * @param {Options} options
   * @param {Timers} timers
   */
  constructor(options, timers) {
    this.#options = options;
    this.#timers = timers;
  }

  /**
   * Tries once. It rejects with `level_unavailable`.
   * @param {string} digest
   * @param {{signal: AbortSignal, failures: number, size?: number}} attempt `failures` counts the tries before.
   */
  async get(digest, { signal, failures, size = 100_000 }) {
    const bytes = this.#kept.get(digest) ?? (await this.#download(digest, signal, failures, size));
    if (!this.#kept.delete(digest)) this.#keptBytes += bytes.length;
    this.#kept.set(digest, bytes);
    for (const [oldest, { length }] of this.#kept) {
      if (this.#keptBytes <= maxKeptBytes) break;
      this.#kept.delete(oldest);
      this.#keptBytes -= length;
    }
    return bytes;
  }

  /**
   * Waits longer after each failure. It varies, so that clients do not all come back at once.
   * @param {number} failures With none, it only lets other work run.
   * @param {AbortSignal} signal Ends the wait.
   * @returns {Promise<void>}
   */
  pause(failures, signal) {
    const longest = failures > 0 ? Math.min(firstPause * 2 ** (failures - 1), longestPause) : 0;
    return new Promise((resolve) => {
      if (signal.aborted) return resolve();
      const end = () => {
        this.#timers.clearTimeout(timer);
        signal.removeEventListener("abort", end);
        resolve();
      };
      const timer = this.#timers.setTimeout(end, (longest * (1 + Math.random())) / 2);
      signal.addEventListener("abort", end);
    });
  }

  /** @type {(digest: string, signal: AbortSignal, failures: number, size: number) => Promise<Uint8Array>} */
  async #download(digest, signal, failures, size) {
    const { fetch = globalThis.fetch } = this.#options;
    const url = `${this.#options.url.replace(/\/+$/, "")}/v1/levels/${digest}`;
    const abort = new AbortController();
    const stop = () => abort.abort();
    const timeout = (baseTimeout + size / bytesPerMs) * (1 + Math.min(failures, 3));
    const timer = this.#timers.setTimeout(() => abort.abort(new Error("it took too long")), timeout);
    signal.addEventListener("abort", stop);
    try {
      // fetch checks the digest itself. Unlike crypto.subtle, that works on pages without https too.
      // A later try passes the browser's cache by, in case the copy there is damaged.
      const response = await fetch(url, { integrity: integrityOf(digest), cache: failures > 0 ? "reload" : "default", signal: abort.signal }).catch(async () => {
        // It fails alike for every cause, so a second look tells them apart.
        const { ok, status } = await fetch(url, { method: "HEAD", cache: "no-store", signal: abort.signal });
        throw new Error(ok ? "what came is cut short, or does not match its digest" : `status ${status}`);
      });
      return new Uint8Array(await response.arrayBuffer());
    } catch (error) {
      throw asError(error, "level_unavailable", url);
    } finally {
      this.#timers.clearTimeout(timer);
      signal.removeEventListener("abort", stop);
    }
  }
}

/** @param {string} digest */
function integrityOf(digest) {
  const bytes = (digest.match(/../g) ?? []).map((pair) => parseInt(pair, 16));
  return `sha256-${btoa(String.fromCharCode(...bytes))}`;
}
