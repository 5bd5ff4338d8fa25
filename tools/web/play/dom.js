/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`The page has no ${kind.name} #${id}.`);
  return found;
}

/** @param {string} id */
export const byId = (id) => find(id, HTMLElement);

/**
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  const target = byId(id);
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Shows an element with the text, or hides it if there is none.
 * @param {string} id
 * @param {string} text
 */
export function showText(id, text) {
  setText(id, text);
  byId(id).hidden = !text;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children strings become text, never markup
 */
export function make(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Drops what changes the direction of text or breaks its line, which a game's own names may hold. @param {string} text */
export const oneLine = (text) => text.replace(/\p{Bidi_Control}/gu, "").replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, " ");

/** Holds a name, so that one written from right to left cannot reorder the words and figures around it. @param {string} name */
export const isolated = (name) => make("bdi", "", oneLine(name));

/**
 * @param {string} text
 * @param {() => unknown} onClick
 */
export function button(text, onClick, className = "") {
  const made = make("button", className, text);
  made.addEventListener("click", onClick);
  return made;
}

/** @type {Map<string, string>} */
const listed = new Map();

/**
 * Fills a list, unless it shows these rows already: a button that is replaced mid-click loses the click.
 * @template Row
 * @param {string} id
 * @param {Row[]} rows
 * @param {(row: Row) => Node} build
 */
export function setList(id, rows, build) {
  const key = JSON.stringify(rows);
  if (listed.get(id) === key) return;
  listed.set(id, key);
  byId(id).replaceChildren(...rows.map(build));
}
