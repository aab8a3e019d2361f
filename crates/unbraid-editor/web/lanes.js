// The spectrograms of the mixture and of each source.
//
// The server draws each view at the screen's resolution. Until its picture arrives, the last one is stretched into place.

import { complain, get } from "./api.js";
import { drawFrequencies } from "./axes.js";
import { clamp, element, make, oncePerFrame, surface } from "./dom.js";
import { drag, paintable, pan, scrolls } from "./gestures.js";
import { gains, set, state, watch } from "./store.js";
import { drawStroke } from "./tools.js";
import { sharpestWindow, showsAllTime, xOf, yOf } from "./view.js";

/** @import { Session, Stroke, View } from "./types.js" */
/** @typedef {{ image: ImageBitmap, view: View }} Picture */

/** After an edit, pictures wait so many milliseconds for its preview, and leave the processor to that. */
const PATIENCE = 200;

class Lane {
  /** @type {Picture | null} */
  picture = null;
  /** The last picture of the whole duration, which fills in while the view moves. @type {Picture | null} */
  backdrop = null;
  /** @type {Stroke | null} */
  brush = null;

  /** @param {number | null} source */
  constructor(source) {
    this.source = source;
    this.axis = make("canvas", { className: "axis", ariaHidden: "true" });
    this.canvas = make("canvas", { className: "picture", role: "img" });
    this.label = make("span", {});
    this.root = make(
      "div",
      { className: source === null ? "lane mixture" : "lane" },
      this.axis,
      this.canvas,
      this.label,
    );
    paintable(this.canvas, source, (brush) => {
      this.brush = brush;
      redraw();
    });
    scrolls(this.axis, true);
    this.axis.addEventListener("pointerdown", (press) =>
      drag(press, (event, before) => pan(event, before, this.axis, { time: 0 })),
    );
  }

  size() {
    const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight].map((length) =>
      Math.round(length * devicePixelRatio),
    );
    return { width: clamp(width, 1, 4096), height: clamp(height, 1, 2160) };
  }

  /**
   * @param {View} view
   * @param {number} window
   */
  async fetch(view, window) {
    const size = this.size();
    const response = await get("picture", {
      source: this.source,
      ...size,
      ...view,
      window,
      range: state.range,
      paint: state.showsPaint,
    });
    const pixels = new Uint8ClampedArray(await response.arrayBuffer());
    return { image: await createImageBitmap(new ImageData(pixels, size.width)), view };
  }

  /** @param {Picture} picture */
  show(picture) {
    const old = [this.picture, this.backdrop];
    this.picture = picture;
    if (showsAllTime(picture.view)) this.backdrop = picture;
    for (const other of old) if (other !== this.backdrop) other?.image.close();
  }

  draw() {
    const { context, width, height } = surface(this.canvas);
    for (const picture of new Set([this.backdrop, this.picture])) {
      if (picture?.view.log !== state.view.log) continue;
      const { from, to, low, high } = picture.view;
      const [left, top] = [xOf(from, width), yOf(high, height)];
      context.drawImage(picture.image, left, top, xOf(to, width) - left, yOf(low, height) - top);
    }
    if (state.selection) {
      const [left, right] = state.selection.time.map((time) => xOf(time, width));
      const [bottom, top] = state.selection.frequency?.map((hertz) => yOf(hertz, height)) ?? [height + 1, -1];
      Object.assign(context, { fillStyle: "#080a0f80", strokeStyle: "#ffffffb0", lineWidth: 1 });
      context.beginPath();
      context.rect(-1, -1, width + 2, height + 2);
      context.rect(left, top, right - left, bottom - top);
      context.fill("evenodd");
      context.stroke();
    }
    for (const stroke of state.strokes) drawStroke(context, stroke, { width, height });
    if (this.brush) drawStroke(context, this.brush, { width, height }, true);
    drawFrequencies(this.axis);
  }
}

/** @type {Lane[]} */
let lanes = [];
let [laneSession, shown, isFetching, timer] = [-1, "", false, 0];

const redraw = oncePerFrame(() => lanes.forEach((lane) => lane.draw()));

/** Fetches pictures until they show the present state, one set at a time. */
async function refresh() {
  clearTimeout(timer);
  timer = 0;
  while (!isFetching && state.session && state.isOnline) {
    const [{ view, range, showsPaint }, { id, revision, work }, own] = [state, state.session, lanes];
    const wanted = JSON.stringify([
      id,
      revision,
      work.results,
      view,
      range,
      showsPaint,
      own.map((lane) => lane.size()),
    ]);
    if (wanted === shown) return void (element("lanes").dataset.shown = `${revision} ${work.stage}`);
    [isFetching, shown] = [true, wanted];
    try {
      const window = sharpestWindow(own[0].size());
      const pictures = await Promise.all(own.map((lane) => lane.fetch(view, window)));
      own.forEach((lane, index) => lane.show(pictures[index]));
      element("lanes").dataset.shown = `${revision} ${work.stage}`;
      if (id === state.session.id)
        set({ drawn: revision, strokes: state.strokes.filter((stroke) => stroke.revision > revision) });
    } catch (error) {
      complain(error);
    }
    isFetching = false;
  }
}

/** @param {Session} session */
function arrange({ id, sources }) {
  if (id !== laneSession) [laneSession, lanes] = [id, [new Lane(null)]];
  if (lanes.length !== sources.length + 1) {
    lanes = [lanes[0], ...sources.map((_, index) => lanes[index + 1] ?? new Lane(index))];
    element("lanes").replaceChildren(...lanes.map((lane) => lane.root));
  }
  lanes.forEach(({ root, label, canvas }, index) => {
    const source = sources[index - 1];
    label.textContent = source?.name ?? "Mixture";
    canvas.ariaLabel = `Spectrogram of ${label.textContent}`;
    root.style.setProperty("--colour", source?.colour ?? null);
    root.classList.toggle("unheard", gains()[index - 1] === 0);
  });
}

export function startLanes() {
  watch(["session", "solos"], arrange);
  watch(["session"], ({ work }) => {
    if (work.stage === "working" && lanes[0].picture) timer ||= setTimeout(refresh, PATIENCE);
    else void refresh();
  });
  watch(["view", "range", "showsPaint", "isOnline"], refresh);
  watch(["view", "strokes", "selection", "active"], redraw);
  new ResizeObserver(() => set({ view: state.view })).observe(element("lanes"));
}
