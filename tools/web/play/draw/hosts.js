/** Hue, saturation and lightness of each host's ground, in the order that hosts are met. */
const TINTS = [[122, 31, 43], [38, 46, 64], [198, 33, 54], [280, 22, 58], [12, 40, 60], [70, 36, 50], [168, 33, 46], [228, 28, 62]];

/** @type {Map<string, number[]>} */
const tints = new Map([["", [165, 14, 30]]]);

/** @param {string} host */
function tintOf(host) {
  const tint = tints.get(host) ?? TINTS[(tints.size - 1) % TINTS.length];
  tints.set(host, tint);
  return tint;
}

/** @param {string} host */
export function groundColour(host, lighter = 0) {
  const [hue, saturation, lightness] = tintOf(host);
  return `hsl(${hue} ${saturation}% ${Math.round(lightness + lighter)}%)`;
}

/** The ground's colour as red, green and blue, from 0 to 255. @param {string} host */
export function groundChannels(host) {
  const [hue, saturation, lightness] = tintOf(host);
  const spread = (saturation / 100) * Math.min(lightness, 100 - lightness);
  return [0, 8, 4].map((offset) => {
    const sector = (offset + hue / 30) % 12;
    return 2.55 * (lightness - spread * Math.max(-1, Math.min(sector - 3, 9 - sector, 1)));
  });
}

/** @param {string} host */
export function brightColour(host) {
  return host ? `hsl(${tintOf(host)[0]} 85% 70%)` : "#c5ccd3";
}
