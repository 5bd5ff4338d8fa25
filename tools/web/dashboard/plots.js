/** @import {TickSample, World} from "./types.js" */
import { byId, make, setList, showText } from "../play/dom.js";
import { freshPen, write } from "./canvas.js";
import { hostColour } from "./colours.js";

const SPAN = 120;
// The scale is logarithmic, because a peak is often a hundred times the mean.
const [FLOOR, CEILING] = [0.01, 200];

/** @param {World} world */
export function showPlots({ areas = [], ticks, seconds, partial }) {
  const plotted = areas.filter((area) => ticks?.[area.id]);
  setList("plots", plotted.map((area) => area.name), (name) => make("li", "", make("p", "", make("b", "", name), make("span", "note")), make("canvas", "")));
  showText("ticks-note", partial?.includes("ticks") ? "Only the busiest areas are plotted." : "");
  plotted.forEach((area, i) => {
    const item = byId("plots").children[i];
    const samples = ticks?.[area.id] ?? [];
    const [, mean, peak] = samples.at(-1) ?? [0, 0, 0];
    item.getElementsByTagName("span")[0].textContent = `${mean.toFixed(2)} ms, peak ${peak.toFixed(1)}`;
    plot(item.getElementsByTagName("canvas")[0], samples, seconds, hostColour(area.host ?? ""));
  });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {TickSample[]} samples
 * @param {number} now
 * @param {string} colour
 */
function plot(canvas, samples, now, colour) {
  const pen = freshPen(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  const up = (/** @type {number} */ ms) => height * (1 - Math.log(Math.min(Math.max(ms, FLOOR), CEILING) / FLOOR) / Math.log(CEILING / FLOOR));
  const across = (/** @type {number} */ time) => width * (1 - (now - time) / SPAN);
  const trace = (/** @type {1 | 2} */ column) => {
    pen.beginPath();
    for (const sample of samples) pen.lineTo(across(sample[0]), up(sample[column]));
  };
  if (samples.length === 0) return;
  pen.fillStyle = pen.strokeStyle = colour;
  trace(2);
  pen.lineTo(across(samples[samples.length - 1][0]), height);
  pen.lineTo(across(samples[0][0]), height);
  pen.globalAlpha = 0.28;
  pen.fill();
  trace(1);
  pen.globalAlpha = 1;
  pen.lineWidth = 1.5;
  pen.stroke();
  for (const ms of [0.1, 1, 10]) {
    pen.fillStyle = "rgb(255 255 255 / 0.1)";
    pen.fillRect(0, up(ms), width, 1);
    write(pen, `${ms} ms`, 4, up(ms) - 2, "#c9d6e0", "9px");
  }
}
