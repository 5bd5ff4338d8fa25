/** A refusal or failure. `code` is stable; `message` is for people. */
export class AreameshError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {{requestId?: string, retryAfter?: number, cause?: unknown}} [details]
   */
  constructor(code, message, details = {}) {
    super(message || code, details);
    this.name = "AreameshError";
    this.code = code;
    this.requestId = details.requestId;
    /** How long a rate-limited login must wait, in ms. */
    this.retryAfter = details.retryAfter;
  }
}

/**
 * @param {unknown} cause
 * @param {string} code The code to give a cause that has none.
 * @param {string} context
 */
export function asError(cause, code, context) {
  if (cause instanceof AreameshError) return cause;
  return new AreameshError(code, `${context}: ${cause instanceof Error ? cause.message : cause}`, { cause });
}
