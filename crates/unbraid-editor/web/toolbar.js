// The tools' buttons, their options, and the view's.

import { button, clamp, element, icon, input, make, press } from "./dom.js";
import { isSpatial, set, state, watch } from "./store.js";
import { TOOLS, toolOf } from "./tools.js";
import { moveTime, setAxis, whole } from "./view.js";

/** @param {string} tool */
export function choose(tool) {
  if (tool !== "swap" || isSpatial()) set({ tool });
}

/** @param {number} zoom */
export const zoomBy = (zoom) => moveTime({ zoom });

export function showEverything() {
  if (state.session) set({ view: whole(state.session, state.view.log) });
}

const buttons = TOOLS.map(({ id, name, key, startsGroup }) => {
  const properties = { ariaLabel: name, title: `${name} (${key})`, className: startsGroup ? "apart" : "" };
  return make("button", { ...properties, onclick: () => choose(id) }, icon(id));
});

function show() {
  if (state.tool === "swap" && !isSpatial()) return choose("brush");
  const tool = toolOf(state.tool);
  TOOLS.forEach((own, index) => {
    press(buttons[index], own === tool);
    buttons[index].hidden = own.id === "swap" && !isSpatial();
  });
  element("tool-name").textContent = tool.name;
  element("tool-hint").textContent = tool.hint;
  element("lanes").dataset.tool = tool.id;
  element("size-option").hidden = tool.shape !== "stroke";
  element("opacity-option").hidden = !tool.mark || ["solo", "silent", "swap"].includes(tool.mark);
  element("harmonics-option").hidden = tool.id !== "harmonic";
  for (const name of /** @type {const} */ (["size", "opacity", "harmonics"])) input(name).valueAsNumber = state[name];
  input("contrast").valueAsNumber = -state.range;
  press(button("show-paint"), state.showsPaint);
}

export function startToolbar() {
  element("tools").append(...buttons);
  watch(["session", "tool", "size", "opacity", "harmonics", "range", "showsPaint"], show);
  watch(["view"], () => {
    press(button("log"), state.view.log);
    press(button("linear"), !state.view.log);
  });
  input("size").oninput = () => set({ size: input("size").valueAsNumber });
  input("opacity").oninput = () => set({ opacity: input("opacity").valueAsNumber });
  input("harmonics").onchange = () =>
    set({ harmonics: clamp(Math.round(input("harmonics").valueAsNumber) || 2, 2, 64) });
  input("contrast").oninput = () => set({ range: -input("contrast").valueAsNumber });
  button("log").onclick = () => setAxis(true);
  button("linear").onclick = () => setAxis(false);
  button("show-paint").onclick = () => set({ showsPaint: !state.showsPaint });
  button("zoom-in").onclick = () => zoomBy(1.6);
  button("zoom-out").onclick = () => zoomBy(1 / 1.6);
  button("zoom-fit").onclick = showEverything;
}
