// The keyboard, and the help that lists it.

import { edit, settled } from "./api.js";
import { button, clamp, element, find, make, tell } from "./dom.js";
import { openExport } from "./export.js";
import { abandon } from "./gestures.js";
import { position, togglePlaying } from "./player.js";
import { toggleMute, toggleSolo } from "./sources.js";
import { set, state } from "./store.js";
import { choose, showEverything, zoomBy } from "./toolbar.js";
import { TOOLS } from "./tools.js";
import { rewind, seek } from "./transport.js";
import { setAxis } from "./view.js";

const help = find("#help-dialog", HTMLDialogElement);

async function confirmSaved() {
  await settled();
  const { revision = 0, marks = 0, marksFile = "" } = state.session ?? {};
  tell(
    revision + marks > 0 ? `Every change is saved at once, in ${marksFile}` : "There is nothing to save yet.",
    "note",
  );
}

/** @param {number} direction */
const skip = (direction) => seek(position() + (direction * (state.view.to - state.view.from)) / 10);
/** @param {number} factor */
const resize = (factor) => set({ size: clamp(Math.round(state.size * factor), 3, 80) });

/**
 * What it does, how the help writes it, the keys, and the action, which is given the key's place among them.
 * @type {[string, string, string[], (index: number) => unknown][]}
 */
const SHORTCUTS = [
  ...TOOLS.map(
    (tool) =>
      /** @type {[string, string, string[], () => void]} */ ([tool.name, tool.key, [tool.key], () => choose(tool.id)]),
  ),
  ["Brush size", "[ ]", ["[", "]"], (index) => resize([0.8, 1.25][index])],
  [
    "Paint with a source",
    "1–8",
    [..."12345678"],
    (active) => active < (state.session?.sources.length ?? 0) && set({ active }),
  ],
  ["Mute it", "M", ["M"], () => toggleMute(state.active)],
  ["Solo it", "S", ["S"], () => toggleSolo(state.active)],
  ["Play or pause", "Space", [" "], togglePlaying],
  ["Before or after", "A", ["A"], () => set({ isBefore: !state.isBefore })],
  ["Loop", "C", ["C"], () => set({ isLooping: !state.isLooping })],
  ["Back, forward", "← →", ["ARROWLEFT", "ARROWRIGHT"], (index) => skip(2 * index - 1)],
  ["To the start", "Home", ["HOME"], rewind],
  ["Cancel, or deselect", "Esc", ["ESCAPE"], () => abandon() || set({ selection: null })],
  ["Undo", "Ctrl+Z", ["Ctrl+Z"], () => edit("undo")],
  ["Redo", "Ctrl+Shift+Z", ["Ctrl+Shift+Z", "Ctrl+Y"], () => edit("redo")],
  ["Zoom", "+ − Scroll", ["-", "+", "="], (index) => zoomBy(index ? 1.6 : 1 / 1.6)],
  ["Zoom in frequency", "Alt+Scroll", [], () => {}],
  ["Move the view", "Shift+Scroll", [], () => {}],
  ["Show everything", "0", ["0"], showEverything],
  ["Log or linear axis", "G", ["G"], () => setAxis(!state.view.log)],
  ["Show the paint", "I", ["I"], () => set({ showsPaint: !state.showsPaint })],
  ["Where it is saved", "Ctrl+S", ["Ctrl+S"], confirmSaved],
  ["Export", "Ctrl+E", ["Ctrl+E"], openExport],
  ["Help", "?", ["?"], () => help.showModal()],
];

/** Whether the focus last moved by Tab. Only then do Space and the arrows go to a control. */
let isTabbing = false;

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target, shiftKey } = event;
  isTabbing ||= key === "Tab";
  const isCommand = (event.ctrlKey || event.metaKey) && !event.altKey;
  const isTyping = target instanceof HTMLInputElement && ["text", "number"].includes(target.type);
  const isControlKey = isTabbing && target !== document.body && /^( |Arrow.*|Home)$/.test(key);
  // Alt makes brackets on many keyboards, but with other keys it belongs to the browser.
  const isBrowserKey = event.altKey && !"[]".includes(key);
  if (
    isTyping ||
    isControlKey ||
    isBrowserKey ||
    document.querySelector("dialog[open]") ||
    !state.session ||
    !state.isOnline
  )
    return;
  const name = `${isCommand ? (shiftKey ? "Ctrl+Shift+" : "Ctrl+") : ""}${key.toUpperCase()}`;
  const [, , keys, act] = SHORTCUTS.find((shortcut) => shortcut[2].includes(name)) ?? [];
  if (!keys || !act) return;
  event.preventDefault();
  if (!isTabbing && target instanceof HTMLElement) target.blur();
  act(keys.indexOf(name));
}

export function startShortcuts() {
  for (const [what, keys] of SHORTCUTS) {
    const caps = keys.split(" ").flatMap((key) => [" ", make("kbd", {}, key)]);
    element("shortcuts").append(make("div", {}, make("dt", {}, what), make("dd", {}, ...caps)));
  }
  button("help").onclick = () => help.showModal();
  addEventListener("keydown", onKey);
  addEventListener("pointerdown", () => (isTabbing = false));
}
