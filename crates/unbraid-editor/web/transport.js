// The bar at the bottom, and what the one at the top says.

import { edit } from "./api.js";
import { clock, pitch } from "./axes.js";
import { button, clamp, element, find, icon, press, tell } from "./dom.js";
import { togglePlaying } from "./player.js";
import { duration, set, state, watch } from "./store.js";
import { moveTime } from "./view.js";

/** @import { Session } from "./types.js" */

const STAGES = { working: "Separating…", preview: "Refining…", final: "Up to date", failed: "Failed" };

/** @param {number} seconds */
export function seek(seconds) {
  const [cursor, { from, to }] = [clamp(seconds, 0, duration()), state.view];
  set({ cursor });
  if (cursor < from || cursor > to) moveTime({ shift: (cursor - from) / (to - from) - 0.1 });
}

export const rewind = () => seek(state.selection?.time[0] ?? 0);

/** @type {{ text: string | null, close?: () => void }} */
let failure = { text: null };

/** @param {Session} session */
function showSession({ name, rate, channels, marks, marksFile, revision, canUndo, canRedo, work, isCutShort }) {
  const layout = ["mono", "stereo"][channels - 1] ?? `${channels} channels`;
  document.title = `${name} – unbraid`;
  element("name").textContent = name;
  element("details").textContent =
    `${clock(duration(), 0)} · ${rate / 1000} kHz · ${layout}${isCutShort ? " · cut short" : ""}`;
  const saved = marks > 0 || revision > 0 ? `${marks} ${marks === 1 ? "mark" : "marks"}, saved` : "";
  Object.assign(element("saved"), { textContent: saved, title: marksFile });
  [button("undo").disabled, button("redo").disabled] = [!canUndo, !canRedo];
  Object.assign(element("status"), { textContent: STAGES[work.stage], className: work.stage });
  Object.assign(find("#progress", HTMLProgressElement), {
    value: work.progress,
    hidden: !(work.progress > 0 && work.progress < 1),
  });
  if (work.error !== failure.text) {
    failure.close?.();
    failure = { text: work.error, close: work.error ? tell(`Cannot separate: ${work.error}`) : undefined };
  }
}

function showPlaying() {
  const { isPlaying, isLooping, isBefore, selection } = state;
  button("play").ariaLabel = isPlaying ? "Pause" : "Play";
  find("#play-icon", SVGUseElement).setAttribute("href", `icons.svg#${isPlaying ? "pause" : "play"}`);
  press(button("loop"), isLooping);
  press(button("before"), isBefore);
  press(button("after"), !isBefore);
  const parts = [selection?.time.map((time) => clock(time, 2)), selection?.frequency?.map(pitch)];
  button("selection").replaceChildren(parts.flatMap((span) => span?.join(" – ") ?? []).join(", "), icon("close"));
  button("selection").hidden = !selection;
}

export function startTransport() {
  watch(["session"], showSession);
  watch(["isPlaying", "isLooping", "isBefore", "selection"], showPlaying);
  watch(["isOnline"], () => {
    document.body.classList.toggle("offline", !state.isOnline);
    for (const part of document.querySelectorAll(".editing")) part.toggleAttribute("inert", !state.isOnline);
  });
  button("undo").onclick = () => edit("undo");
  button("redo").onclick = () => edit("redo");
  button("rewind").onclick = rewind;
  button("play").onclick = togglePlaying;
  button("loop").onclick = () => set({ isLooping: !state.isLooping });
  button("before").onclick = () => set({ isBefore: true });
  button("after").onclick = () => set({ isBefore: false });
  button("selection").onclick = () => set({ selection: null });
}
