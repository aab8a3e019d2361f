// The time ruler and the frequency axes.

import { surface } from "./dom.js";
import { state } from "./store.js";
import { xOf, yOf } from "./view.js";

const FONT = "11px Inter, system-ui, sans-serif";
const INK = "#9aa3b4";
const TICK = "#566074";

/**
 * Such as `1:05.2`.
 * @param {number} seconds
 * @param {number} decimals
 */
export function clock(seconds, decimals) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

/** @param {number} hertz */
export const pitch = (hertz) => (hertz < 1000 ? `${Math.round(hertz)} Hz` : `${(hertz / 1000).toFixed(2)} kHz`);

/**
 * The first of 1, 2, 5, 10 and so on that is at least so large.
 * @param {number} least
 */
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * ([1, 2, 5].find((digit) => digit * decade >= least) ?? 10);
}

/**
 * @param {number} step
 * @param {number} from
 * @param {number} to
 */
function multiples(step, from, to) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.max(0, Math.floor(to / step) - first + 1) }, (_, index) => (first + index) * step);
}

/** @param {HTMLCanvasElement} canvas */
export function drawRuler(canvas) {
  const [{ context, width, height }, { from, to }] = [surface(canvas), state.view];
  const least = ((to - from) * 75) / width;
  const step = least <= 10 ? roundStep(least) : ([15, 30].find((own) => own >= least) ?? 60 * roundStep(least / 60));
  if (state.selection) {
    const [left, right] = state.selection.time.map((time) => xOf(time, width));
    context.fillStyle = "#7cc4f040";
    context.fillRect(left, 0, right - left, height);
  }
  context.fillStyle = TICK;
  for (const time of multiples(step / 5, from, to)) context.fillRect(Math.round(xOf(time, width)), height - 3, 1, 3);
  context.font = FONT;
  for (const time of multiples(step, from, to)) {
    const [x, label] = [Math.round(xOf(time, width)), clock(time, Math.max(0, Math.ceil(-Math.log10(step) - 1e-9)))];
    context.fillStyle = TICK;
    context.fillRect(x, 7, 1, height);
    context.fillStyle = INK;
    if (x + 5 + context.measureText(label).width < width) context.fillText(label, x + 5, 16);
  }
}

/** @param {HTMLCanvasElement} canvas */
export function drawFrequencies(canvas) {
  const [{ context, width, height }, { low, high, log }] = [surface(canvas), state.view];
  // The roundest come first, and later ones only fill the room that is left.
  const ticks =
    log && high > 6 * low
      ? [1, 5, 2].flatMap((digit) => [1e3, 100, 1e4, 10, 1e5].map((decade) => digit * decade))
      : multiples(roundStep(((high - low) * 26) / height), low, high);
  /** @type {number[]} */
  const taken = [];
  Object.assign(context, { font: FONT, textAlign: "right", textBaseline: "middle" });
  for (const hertz of ticks) {
    const y = Math.round(yOf(hertz, height));
    if (y < 6 || y > height - 6 || taken.some((other) => Math.abs(other - y) < 15)) continue;
    taken.push(y);
    context.fillStyle = TICK;
    context.fillRect(width - 4, y, 4, 1);
    context.fillStyle = INK;
    context.fillText(hertz < 1000 ? `${Math.round(hertz)}` : `${Number((hertz / 1000).toFixed(3))}k`, width - 7, y + 1);
  }
}
