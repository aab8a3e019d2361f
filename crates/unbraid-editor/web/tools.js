// The tools: how a drag with each looks, and the mark that it makes.

import { duration, state } from "./store.js";
import { LOW_HZ, level, levels, xOf, yOf } from "./view.js";

/** @import { Point, Selection, Session, Size, Span, Stroke, Tool } from "./types.js" */

/** @type {Tool[]} */
export const TOOLS = [
  { id: "select", name: "Listen", key: "V", shape: "box", hint: "Click to seek, or drag to hear just that" },
  { id: "hand", name: "Move", key: "D", shape: "none", hint: "Drag to move the view, and scroll to zoom" },
  {
    id: "brush",
    name: "Brush",
    key: "B",
    shape: "stroke",
    mark: "brush",
    hint: "Paint where the source is strongest",
    startsGroup: true,
  },
  {
    id: "harmonic",
    name: "Harmonic brush",
    key: "H",
    shape: "stroke",
    mark: "harmonic",
    hint: "Trace the lowest partial",
  },
  { id: "box", name: "Box", key: "R", shape: "box", mark: "box", hint: "Drag around a sound" },
  { id: "lasso", name: "Lasso", key: "L", shape: "polygon", mark: "lasso", hint: "Draw around a sound" },
  {
    id: "time",
    name: "Time range",
    key: "T",
    shape: "time",
    mark: "box",
    hint: "Drag over a time at which the source leads",
  },
  {
    id: "band",
    name: "Frequency band",
    key: "F",
    shape: "band",
    mark: "box",
    hint: "Drag over a band in which the source leads",
  },
  { id: "erase", name: "Eraser", key: "E", shape: "stroke", mark: "erase", hint: "Takes away any paint" },
  {
    id: "solo",
    name: "Only this source",
    key: "O",
    shape: "time",
    mark: "solo",
    hint: "Drag over a time at which it sounds alone",
    startsGroup: true,
  },
  {
    id: "silent",
    name: "Silent here",
    key: "X",
    shape: "time",
    mark: "silent",
    hint: "Drag over a time at which the source pauses",
  },
  {
    id: "swap",
    name: "Swap a band",
    key: "W",
    shape: "band",
    mark: "swap",
    hint: "On another source’s lane, drag over the band to exchange",
  },
];

/** @param {string} id */
export const toolOf = (id) => TOOLS.find((tool) => tool.id === id) ?? TOOLS[0];

/**
 * A stroke that begins at a point of a lane, with the brush as large as it looks there.
 * @param {Tool} tool
 * @param {Point} point
 * @param {number | null} lane
 * @param {Size} size
 * @returns {Stroke}
 */
export function begin(tool, point, lane, { width, height }) {
  const [{ from, to, log }, [bottom, top]] = [state.view, levels(state.view)];
  /** @type {[number, number]} */
  const radius = [(state.size * (to - from)) / width, (state.size * (top - bottom)) / height];
  return { tool, points: [point], radius, log, lane, revision: Infinity };
}

/**
 * The time and the frequency between a drag's ends. A side at the bottom of the picture goes down to 0 Hz.
 * @param {Stroke} stroke
 * @returns {Selection & { frequency: Span }}
 */
export function extent({ points }) {
  const [first, last] = [points[0], points[points.length - 1]];
  const [time, frequency] = [0, 1].map((axis) => /** @type {Span} */ ([first[axis], last[axis]].sort((a, b) => a - b)));
  if (frequency[0] <= Math.min(state.view.low, LOW_HZ) * 1.001) frequency[0] = 0;
  return { time, frequency };
}

/**
 * Digits beyond these mean nothing, and would only make the marks file hard to read.
 * @param {number} seconds
 */
const inTime = (seconds) => Math.min(Number(seconds.toFixed(4)), duration());
/** @param {number} hertz */
const inFrequency = (hertz) => Number(hertz.toFixed(1));

/**
 * A stroke as a mark of a marks file.
 * @param {Stroke} stroke
 * @param {Session} session
 */
export function markOf(stroke, { sources }) {
  const [{ mark: tool, shape }, { opacity, active }] = [stroke.tool, state];
  const source = sources[active].name;
  const [time, frequency] = [extent(stroke).time.map(inTime), extent(stroke).frequency.map(inFrequency)];
  if (tool === "solo" || tool === "silent") return { tool, source, time };
  if (tool === "swap") {
    const other = stroke.lane !== null && stroke.lane !== active ? stroke.lane : Number(active === 0);
    return { tool, sources: [source, sources[other].name], frequency };
  }
  if (tool === "box")
    return { tool, source, opacity, ...(shape !== "band" && { time }), ...(shape !== "time" && { frequency }) };
  const points = stroke.points.map(([seconds, hertz]) => [inTime(seconds), inFrequency(hertz)]);
  if (tool === "lasso") return { tool, source, opacity, points };
  const [seconds, height] = stroke.radius.map((radius) => Number(radius.toPrecision(3)));
  const brush = { tool, opacity, points, seconds, [stroke.log ? "octaves" : "hertz"]: height };
  return { ...brush, ...(tool !== "erase" && { source }), ...(tool === "harmonic" && { harmonics: state.harmonics }) };
}

/**
 * Draws a stroke that no picture has yet. With `isOutline`, it is only the brush's outline under the pointer.
 * @param {CanvasRenderingContext2D} context
 * @param {Stroke} stroke
 * @param {Size} size
 */
export function drawStroke(context, stroke, { width, height }, isOutline = false) {
  const { tool, points, radius, log } = stroke;
  const colour = tool.mark && tool.mark !== "erase" ? (state.session?.sources[state.active].colour ?? "") : "#ffffff";
  Object.assign(context, {
    fillStyle: `${colour}40`,
    strokeStyle: colour,
    lineWidth: 1,
    lineCap: "round",
    lineJoin: "round",
  });
  context.beginPath();
  if (tool.shape === "stroke") {
    const [bottom, top] = levels(state.view);
    const [across, down] = [
      (radius[0] * width) / (state.view.to - state.view.from),
      (radius[1] * height) / (top - bottom),
    ];
    for (let harmonic = 1; harmonic <= (tool.id === "harmonic" ? state.harmonics : 1); harmonic++) {
      for (const [seconds, hertz] of points) {
        const [x, y] = [xOf(seconds, width), yOf(harmonic * hertz, height)];
        context.moveTo(x + across, y);
        context.ellipse(x, y, across, log ? down / harmonic : down, 0, 0, 2 * Math.PI);
      }
    }
    context.fillStyle = `${colour}66`;
    return isOutline ? context.stroke() : context.fill();
  }
  if (tool.shape === "polygon") {
    for (const [seconds, hertz] of points) context.lineTo(xOf(seconds, width), yOf(hertz, height));
  } else {
    const { time, frequency } = extent(stroke);
    const [left, right] = tool.shape === "band" ? [-1, width + 1] : time.map((seconds) => xOf(seconds, width));
    const [low, high] = tool.shape === "time" ? [height + 1, -1] : frequency.map((hertz) => yOf(hertz, height));
    context.rect(left, high, right - left, low - high);
  }
  context.fill("evenodd");
  context.stroke();
}

/**
 * Follows the pointer. A brush gets points at most half its radius apart, which are straight lines on either axis.
 * @param {Stroke} stroke
 * @param {Point} point
 */
export function extend({ tool, points, radius, log }, point) {
  if (tool.shape !== "stroke" && tool.shape !== "polygon") return void (points[1] = point);
  const last = points[points.length - 1];
  const [across, up] = [point[0] - last[0], level(point[1], log) - level(last[1], log)];
  const spacing = tool.shape === "stroke" ? 0.5 : 4 / state.size;
  const distance = Math.hypot(across / radius[0], up / radius[1]) / spacing;
  for (let step = 1; step <= distance; step++) {
    const share = step / distance;
    points.push([last[0] + share * across, log ? last[1] * 2 ** (share * up) : last[1] + share * up]);
  }
}
