// Between seconds and hertz, and pixels. Zooming and panning.

import { clamp } from "./dom.js";
import { duration, set, state } from "./store.js";

/** @import { Point, Session, Size, Span, View } from "./types.js" */

/** The bottom of a logarithmic axis, at first and at most. */
export const LOW_HZ = 60;
const LOWEST_HZ = 20;
const LEAST_SECONDS = 0.05;

/**
 * A frequency's place along the axis: itself, or its octaves above 1 Hz.
 * @param {number} hertz
 * @param {boolean} log
 */
export const level = (hertz, log) => (log ? Math.log2(Math.max(hertz, 1)) : hertz);

/**
 * @param {number} place
 * @param {boolean} log
 */
const hertzAt = (place, log) => (log ? 2 ** place : place);

/** @param {View} view */
export const showsAllTime = ({ from, to }) => to - from > 0.999 * duration();

/** @param {View} view */
export const levels = ({ low, high, log }) => [level(low, log), level(high, log)];

/**
 * @param {Session} session
 * @param {boolean} log
 * @returns {View}
 */
export function whole({ samples, rate }, log) {
  return { from: 0, to: samples / rate, low: log ? LOW_HZ : 0, high: rate / 2, log };
}

/**
 * @param {number} seconds
 * @param {number} width
 */
export const xOf = (seconds, width) => ((seconds - state.view.from) / (state.view.to - state.view.from)) * width;

/**
 * @param {number} hertz
 * @param {number} height
 */
export function yOf(hertz, height) {
  const [bottom, top] = levels(state.view);
  return ((top - level(hertz, state.view.log)) / (top - bottom)) * height;
}

/**
 * Where a pointer is over a canvas, as shares of the width and of the height from the bottom.
 * @param {MouseEvent} event
 * @param {Element} canvas
 * @returns {[number, number]}
 */
export function sharesOf({ clientX, clientY }, canvas) {
  const { left, bottom, width, height } = canvas.getBoundingClientRect();
  return [(clientX - left) / width, (bottom - clientY) / height];
}

/**
 * The time and frequency under a pointer, or the nearest visible ones.
 * @param {MouseEvent} event
 * @param {Element} canvas
 * @returns {Point}
 */
export function pointAt(event, canvas) {
  const [across, up] = sharesOf(event, canvas).map((share) => clamp(share, 0, 1));
  const [{ from, to, log }, [bottom, top]] = [state.view, levels(state.view)];
  return [from + across * (to - from), hertzAt(bottom + up * (top - bottom), log)];
}

/**
 * A span that is stretched about a share of itself, shifted by a share of itself, and kept within limits.
 * @param {number[]} span
 * @param {Change} change
 * @param {Span} limits
 * @param {number} least
 * @returns {Span}
 */
function moved([start, end], { zoom = 1, about = 0.5, shift = 0 }, [first, last], least) {
  const length = Math.min(Math.max((end - start) / zoom, least), last - first);
  const from = clamp(start + about * (end - start - length) + shift * length, first, last - length);
  return [from, from + length];
}

/** @typedef {{ zoom?: number, about?: number, shift?: number }} Change */

/** @param {Change} change */
export function moveTime(change) {
  const [from, to] = moved([state.view.from, state.view.to], change, [0, duration()], LEAST_SECONDS);
  set({ view: { ...state.view, from, to } });
}

/** @param {Change} change */
export function moveFrequency(change) {
  const { log } = state.view;
  const top = level((state.session?.rate ?? 0) / 2, log);
  const span = moved(levels(state.view), change, [log ? level(LOWEST_HZ, log) : 0, top], log ? 0.25 : 50);
  set({ view: { ...state.view, low: hertzAt(span[0], log), high: hertzAt(span[1], log) } });
}

/** @param {boolean} log */
export function setAxis(log) {
  const { low, high } = state.view;
  const bottom = log ? Math.min(LOW_HZ, high / 2) : 0;
  set({ view: { ...state.view, log, low: low <= LOW_HZ ? bottom : low } });
}

/**
 * The milliseconds of a window that blurs a picture of this size as much in time as in frequency.
 * @param {Size} size
 */
export function sharpestWindow({ width, height }) {
  const { from, to, low, high, log } = state.view;
  const seconds = (to - from) / width;
  const hertz = (log ? Math.sqrt(low * high) * Math.log(high / low) : high - low) / height;
  const longest = Math.min(seconds > 0.03 ? 90 : 360, 16.4e6 / (state.session?.rate ?? 1));
  // In steps of a half octave, so that the picture does not swim while zooming.
  return clamp(2 ** (Math.round(2 * Math.log2(1000 * Math.sqrt((4.5 * seconds) / hertz))) / 2), 4, longest);
}
