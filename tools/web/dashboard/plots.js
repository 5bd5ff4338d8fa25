/** @import {TickSample, World} from "./types.js" */
import { byId, make, setList, showText } from "../play/dom.js";
import { freshPen, write } from "./canvas.js";
import { hostColour } from "./colours.js";

const SPAN = 120;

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
  const ceiling = 2 ** Math.ceil(Math.log2(Math.max(0.25, ...samples.map(([, , peak]) => peak))));
  const across = (/** @type {number} */ time) => width * (1 - (now - time) / SPAN);
  const trace = (/** @type {1 | 2} */ column) => {
    pen.beginPath();
    for (const sample of samples) pen.lineTo(across(sample[0]), height - 2 - ((height - 4) * sample[column]) / ceiling);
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
  write(pen, `${ceiling} ms`, 4, 11, "#a3b4c3", "10px");
}
