// What mouse, pen and fingers do on the lanes and their axes.

import { edit } from "./api.js";
import { clock, pitch } from "./axes.js";
import { element } from "./dom.js";
import { set, state } from "./store.js";
import { begin, extend, extent, markOf, toolOf } from "./tools.js";
import { moveFrequency, moveTime, pointAt, sharesOf } from "./view.js";

/** @import { Stroke } from "./types.js" */

/** A drag of fewer pixels is a click. */
const CLICK = 4;
/** The most points of a mark. */
const MOST_POINTS = 5000;

/**
 * Follows one pointer from its press to its release. `end` learns whether the drag was completed.
 * @param {PointerEvent} press
 * @param {(event: PointerEvent, before: PointerEvent) => void} move
 * @param {(event: PointerEvent, isComplete: boolean) => void} end
 */
export function drag(press, move, end = () => {}) {
  const [target, done] = [/** @type {HTMLElement} */ (press.currentTarget), new AbortController()];
  let before = press;
  /** @param {PointerEvent} event */
  const follow = (event) => {
    if (event.pointerId !== press.pointerId) return;
    if (event.type !== "pointercancel") move(event, before);
    before = event;
    if (event.type === "pointermove") return;
    done.abort();
    end(event, event.type === "pointerup");
  };
  target.setPointerCapture(press.pointerId);
  for (const type of /** @type {const} */ (["pointermove", "pointerup", "pointercancel"])) {
    target.addEventListener(type, follow, { signal: done.signal });
  }
}

/**
 * @param {PointerEvent} a
 * @param {PointerEvent} b
 */
export const isClick = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) < CLICK;

/**
 * Scrolling zooms in time, with Alt in frequency; sideways or with Shift it pans.
 * @param {HTMLElement} canvas
 * @param {boolean} isFrequency
 */
export function scrolls(canvas, isFrequency = false) {
  /** @param {WheelEvent} event */
  const scroll = (event) => {
    event.preventDefault();
    const [sideways, down] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
    const [[across, up], zoom] = [sharesOf(event, canvas), Math.exp(-down * (event.ctrlKey ? 0.008 : 0.002))];
    if (isFrequency || event.altKey) moveFrequency({ zoom, about: up });
    else if (event.shiftKey || Math.abs(sideways) > Math.abs(down))
      moveTime({ shift: (sideways || down) / canvas.clientWidth });
    else moveTime({ zoom, about: across });
  };
  canvas.addEventListener("wheel", scroll, { passive: false });
}

/**
 * @param {PointerEvent} event
 * @param {PointerEvent} before
 * @param {HTMLElement} canvas
 */
export function pan(event, before, canvas, { time = 1, frequency = 1 } = {}) {
  moveTime({ shift: (time * (before.clientX - event.clientX)) / canvas.clientWidth });
  moveFrequency({ shift: (frequency * (event.clientY - before.clientY)) / canvas.clientHeight });
}

/** @param {Stroke} stroke */
const drop = (stroke) => set({ strokes: state.strokes.filter((other) => other !== stroke) });

/** Gives up any drag that is under way. Returns whether there was one. */
export function abandon() {
  const open = state.strokes.filter((stroke) => dragged.delete(stroke));
  open.forEach(drop);
  return open.length > 0;
}

/** @type {Set<Stroke>} */
const dragged = new Set();

/**
 * @param {Stroke} stroke
 * @param {boolean} wasClick
 */
async function finish(stroke, wasClick) {
  const [{ shape, mark }, { time, frequency }] = [stroke.tool, extent(stroke)];
  const [hasLength, hasHeight] = [time[1] - time[0] > 2e-4, frequency[1] - frequency[0] > 0.2];
  if (!mark) {
    const isFlat = frequency[1] - frequency[0] < 0.1 * frequency[1];
    const selection = wasClick || !hasLength ? null : { time, frequency: isFlat ? null : frequency };
    set({ selection, cursor: time[0] });
    return drop(stroke);
  }
  const hasArea =
    shape === "polygon" ? stroke.points.length > 2 : (hasLength || shape === "band") && (hasHeight || shape === "time");
  const isMark = shape === "stroke" || (hasArea && (shape === "polygon" || !wasClick));
  if (!isMark || !state.session || !(await edit({ mark: markOf(stroke, state.session) }))) return drop(stroke);
  stroke.revision = state.session.revision;
  if (stroke.revision <= state.drawn) drop(stroke);
}

/**
 * Lets a lane be painted on. One finger paints, and two move and zoom.
 * @param {HTMLCanvasElement} canvas
 * @param {number | null} lane
 * @param {(brush: Stroke | null) => void} hover
 */
export function paintable(canvas, lane, hover) {
  /** @type {Map<number, PointerEvent>} */
  const fingers = new Map();
  const size = () => ({ width: canvas.clientWidth, height: canvas.clientHeight });
  /**
   * @param {PointerEvent} event
   * @param {PointerEvent} before
   */
  const pinch = (event, before) => {
    const other = [...fingers.values()].find(({ pointerId }) => pointerId !== event.pointerId);
    if (!other) return;
    const [now, then] = [event, before].map(({ clientX }) => Math.max(40, Math.abs(clientX - other.clientX)));
    moveTime({ zoom: now / then, about: (sharesOf(before, canvas)[0] + sharesOf(other, canvas)[0]) / 2 });
    pan(event, before, canvas, { time: 0.5, frequency: 0.5 });
  };

  canvas.addEventListener("pointerdown", (press) => {
    // The sixth button is the back of a pen.
    const tool = toolOf(press.button === 5 ? "erase" : press.button === 0 ? state.tool : "hand");
    const stroke = begin(tool, pointAt(press, canvas), lane, size());
    // A hand that rests on the screen does not interrupt a pen.
    if (press.pointerType === "touch" && fingers.size === 0 && dragged.size > 0) return;
    if (press.pointerType === "touch") fingers.set(press.pointerId, press);
    if (fingers.size > 1) abandon();
    else if (tool.shape !== "none") {
      dragged.add(stroke);
      set({ strokes: [...state.strokes, stroke] });
    }
    const move = (/** @type {PointerEvent} */ event, /** @type {PointerEvent} */ before) => {
      if (fingers.has(event.pointerId)) fingers.set(event.pointerId, event);
      if (fingers.size > 1) return pinch(event, before);
      if (tool.shape === "none") return pan(event, before, canvas);
      for (const part of [...event.getCoalescedEvents(), event]) extend(stroke, pointAt(part, canvas));
      stroke.points.splice(MOST_POINTS);
      set({ strokes: state.strokes });
    };
    drag(press, move, (event, isComplete) => {
      fingers.delete(event.pointerId);
      if (dragged.delete(stroke)) void (isComplete ? finish(stroke, isClick(press, event)) : drop(stroke));
    });
  });
  canvas.addEventListener("pointermove", (event) => {
    const [tool, point] = [toolOf(state.tool), pointAt(event, canvas)];
    element("readout").textContent = `${clock(point[0], 2)}  ·  ${pitch(point[1])}`;
    hover(tool.shape === "stroke" ? begin(tool, point, lane, size()) : null);
  });
  canvas.addEventListener("pointerleave", () => {
    element("readout").textContent = "";
    hover(null);
  });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  scrolls(canvas);
}
