// The waveform of the whole recording, the time ruler and the playhead.

import { complain, get } from "./api.js";
import { clock, drawRuler } from "./axes.js";
import { clamp, element, find, oncePerFrame, surface } from "./dom.js";
import { drag, isClick, scrolls } from "./gestures.js";
import { position } from "./player.js";
import { duration, set, state, watch } from "./store.js";
import { moveTime, pointAt, sharesOf, showsAllTime, xOf } from "./view.js";

const [waveform, ruler] = ["#overview", "#ruler"].map((id) => find(id, HTMLCanvasElement));

/** @type {number[]} */
let peaks = [];
let peaksSession = -1;

function drawWaveform() {
  const [{ context, width, height }, loudest] = [surface(waveform), Math.max(1e-30, ...peaks)];
  const [left, right] = [state.view.from, state.view.to].map((time) => (time / duration()) * width);
  context.beginPath();
  for (const side of peaksSession === state.session?.id ? [1, -1] : []) {
    for (let step = 0; step < peaks.length; step++) {
      const index = side > 0 ? step : peaks.length - 1 - step;
      context.lineTo(
        (index / (peaks.length - 1)) * width,
        height / 2 - side * (0.4 + (peaks[index] / loudest) * (height / 2 - 4)),
      );
    }
  }
  context.fillStyle = "#7f8ba1";
  context.fill();
  context.fillStyle = "#080a0fa8";
  context.fillRect(0, 0, left, height);
  context.fillRect(right, 0, width - right, height);
  context.strokeStyle = "#7cc4f0";
  if (right - left < width - 1) context.strokeRect(left + 0.5, 0.5, Math.max(1, right - left - 1), height - 1);
}

const redraw = oncePerFrame(() => {
  drawWaveform();
  drawRuler(ruler);
});

let lastPosition = 0;

const follow = oncePerFrame(() => {
  const [now, { from, to }] = [position(), state.view];
  // The view turns the page when the playhead runs out of it, but not while someone paints or looks elsewhere.
  if (state.isPlaying && lastPosition <= to && now > to && lastPosition >= from && state.strokes.length === 0)
    moveTime({ shift: 0.98 });
  lastPosition = now;
  const x = xOf(now, ruler.clientWidth);
  Object.assign(element("playhead").style, {
    transform: `translateX(${x}px)`,
    visibility: x < 0 ? "hidden" : "visible",
  });
  element("clock").textContent = clock(now, 2);
  if (state.isPlaying) follow();
});

/** @param {PointerEvent} press */
function dragWaveform(press) {
  const timeAt = (/** @type {PointerEvent} */ event) => sharesOf(event, waveform)[0] * duration();
  const [{ from, to }, time] = [state.view, timeAt(press)];
  if (showsAllTime(state.view)) return set({ cursor: clamp(time, 0, duration()), selection: null });
  const grip = from <= time && time <= to ? time - from : (to - from) / 2;
  drag(press, (event) => moveTime({ shift: (timeAt(event) - grip - state.view.from) / (to - from) }));
}

/** @param {PointerEvent} press */
function dragRuler(press) {
  const start = pointAt(press, ruler)[0];
  /** @param {PointerEvent} event */
  const select = (event) => {
    const [from, to] = [start, pointAt(event, ruler)[0]].sort((a, b) => a - b);
    set({ selection: isClick(press, event) || to - from < 1e-3 ? null : { time: [from, to], frequency: null } });
  };
  drag(press, select, () => set({ cursor: state.selection?.time[0] ?? start }));
}

export function startOverview() {
  // The waveform waits for the first spectrogram, which matters more.
  watch(["drawn"], async ({ id }) => {
    if (id === peaksSession || state.drawn < 0) return;
    [peaksSession, peaks] = [id, []];
    try {
      peaks = await (await get("peaks")).json();
      redraw();
    } catch (error) {
      complain(error);
    }
  });
  watch(["view", "selection"], redraw);
  watch(["view", "cursor", "isPlaying"], follow);
  waveform.addEventListener("pointerdown", dragWaveform);
  ruler.addEventListener("pointerdown", dragRuler);
  scrolls(waveform);
  scrolls(ruler);
}
