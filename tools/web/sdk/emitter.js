/** @template Events The argument of each event, by name. */
export class Emitter {
  /** @type {Map<keyof Events, Set<(argument: any) => void>>} */
  #listeners = new Map();

  /**
   * Adds a listener, and returns a function that removes it.
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {(argument: Events[Name]) => void} listener
   * @returns {() => void}
   */
  on(name, listener) {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /** @param {keyof Events} name */
  has(name) {
    return Boolean(this.#listeners.get(name)?.size);
  }

  /**
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {Events[Name]} argument
   */
  emit(name, argument) {
    for (const listener of [...(this.#listeners.get(name) ?? [])]) isolate(() => listener(argument));
  }
}

/**
 * Runs the user's code. What it throws is reported as uncaught, and leaves the client's own work whole.
 * @param {() => void} call
 */
export function isolate(call) {
  try {
    call();
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}
