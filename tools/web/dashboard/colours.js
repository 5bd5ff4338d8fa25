import { make } from "../play/dom.js";

/**
 * Gives each name the next hue when it is first met.
 * @param {number[]} hues
 * @param {string} shade saturation and lightness
 */
function palette(hues, shade) {
  /** @type {Map<string, string>} */
  const given = new Map();
  return (/** @type {string} */ name) => {
    const colour = given.get(name) ?? `hsl(${hues[given.size % hues.length]} ${shade})`;
    given.set(name, colour);
    return colour;
  };
}

export const hostColour = palette([195, 38, 285, 130, 340, 65, 230, 165], "85% 72%");
const thingColour = palette([28, 110, 205, 320, 58, 0, 265, 160], "60% 66%");

/** @param {string} type */
export const typeColour = (type) => (type === "player" ? "#fff" : thingColour(type));

/** @param {number} load 1 is the whole tick budget */
export const loadColour = (load) => `hsl(${190 * (1 - Math.min(load, 1))} 60% 42% / ${0.26 + 0.3 * Math.min(load, 1)})`;

/** @param {string} colour */
export function swatch(colour) {
  const made = make("i", "swatch");
  made.style.background = colour;
  return made;
}

export const percent = (share = 0) => `${(share * 100).toFixed(share < 0.1 ? 1 : 0)}%`;
