// The panel of sources and of the separation's settings.

import { edit } from "./api.js";
import { button, element, find, input, press, select, tell } from "./dom.js";
import { isSpatial, set, state, watch } from "./store.js";

/** @import { Session, Source } from "./types.js" */

const MOST_SOURCES = 8;

/**
 * @param {number} index
 * @param {Partial<Source>} changes
 */
function change(index, changes) {
  const source = state.session?.sources[index];
  return source ? edit({ source: [source.name, changes] }) : Promise.resolve(false);
}

/** @param {number} index */
export const toggleMute = (index) => change(index, { muted: !state.session?.sources[index].muted });

/** @param {number} index */
export function toggleSolo(index) {
  const [name, { solos }] = [state.session?.sources[index].name ?? "", state];
  set({ solos: solos.includes(name) ? solos.filter((other) => other !== name) : [...solos, name] });
}

/** @param {number} gain */
const decibels = (gain) => `${gain > 0 ? "+" : ""}${gain} dB`.replace("-", "−");

/** The controls of one source. */
class Card {
  /** @param {number} index */
  constructor(index) {
    const root = find(".source", HTMLElement, document.importNode(find("#source", HTMLTemplateElement).content, true));
    const [pick, name, colour, gain] = [".pick input", ".name", ".colour", ".gain"].map((own) =>
      find(own, HTMLInputElement, root),
    );
    const [mute, solo, remove] = [".mute", ".solo", ".remove"].map((own) => find(own, HTMLButtonElement, root));
    const [reach, level] = [find(".reach", HTMLSelectElement, root), find("output", HTMLOutputElement, root)];
    this.root = root;
    this.parts = { pick, name, colour, gain, mute, solo, remove, reach, level };
    /** The controls whose value is the user's, until the server has answered. @type {Set<Element>} */
    this.held = new Set();

    find(".pick span", HTMLElement, root).textContent = String(index + 1);
    root.onclick = ({ target }) => target !== mute && target !== solo && set({ active: index });
    pick.onchange = () => set({ active: index });
    name.onkeydown = ({ key }) => key === "Enter" && name.blur();
    root.oninput = ({ target }) => {
      this.held.add(/** @type {Element} */ (target));
      // A gain is heard while it is dragged, and saved when it is let go.
      if (target === gain && state.session) {
        state.session.sources[index].gain = gain.valueAsNumber;
        set({ session: state.session });
      }
    };
    /** @type {[HTMLElement, () => Partial<Source>][]} */
    const fields = [
      [name, () => ({ name: name.value.trim() })],
      [colour, () => ({ colour: colour.value })],
      [gain, () => ({ gain: gain.valueAsNumber })],
      [reach, () => ({ reach: /** @type {Source["reach"]} */ (reach.value) })],
    ];
    for (const [control, read] of fields) {
      control.onchange = async () => {
        await change(index, read());
        this.held.delete(control);
        set({ session: state.session });
      };
    }
    gain.ondblclick = () => change(index, { gain: 0 });
    mute.onclick = () => toggleMute(index);
    solo.onclick = () => toggleSolo(index);
    remove.onclick = () => edit({ removeSource: state.session?.sources[index].name ?? "" });
  }

  /**
   * @param {Session} session
   * @param {number} index
   */
  show({ sources, method }, index) {
    const [source, { pick, name, colour, gain, mute, solo, remove, reach, level }] = [sources[index], this.parts];
    /** @type {[HTMLInputElement | HTMLSelectElement, unknown][]} */
    const values = [
      [name, source.name],
      [colour, source.colour],
      [gain, source.gain],
      [reach, source.reach],
    ];
    for (const [control, value] of values)
      if (!this.held.has(control) && control.value !== String(value)) control.value = String(value);
    level.value = decibels(gain.valueAsNumber);
    this.root.style.setProperty("--colour", source.colour);
    pick.checked = index === state.active;
    press(mute, source.muted);
    press(solo, state.solos.includes(source.name));
    remove.hidden = sources.length === 2;
    reach.hidden = index === 0 || method !== "auto";
    /** @type {[HTMLElement, string][]} */
    const labels = [
      [pick, "Paint with"],
      [name, "Name of"],
      [colour, "Colour of"],
      [gain, "Gain of"],
      [mute, "Mute"],
      [solo, "Solo"],
      [remove, "Remove"],
      [reach, "Where to look for"],
    ];
    for (const [control, label] of labels) control.ariaLabel = control.title = `${label} ${source.name}`;
  }
}

/** @type {Card[]} */
let cards = [];

/** @param {Session} session */
function show(session) {
  if (cards.length !== session.sources.length) {
    cards = session.sources.map((_, index) => new Card(index));
    element("sources").replaceChildren(...cards.map((card) => card.root));
  }
  cards.forEach((card, index) => card.show(session, index));
  button("add-source").disabled = cards.length === MOST_SOURCES;
  button("clear").disabled = session.marks === 0;
  select("method").value = session.method;
  for (const option of [...select("method").options].slice(2)) option.disabled = session.channels === 1;
  const window = String(session.window ?? "");
  // A marks file may have any window.
  if (![...select("window").options].some(({ value }) => value === window))
    select("window").add(new Option(`${window} ms`, window));
  select("window").value = window;
  input("strength").disabled = isSpatial();
  if (!input("strength").matches(":active")) input("strength").valueAsNumber = Math.log2(session.strength);
}

export function startSources() {
  watch(["session", "active", "solos"], show);
  button("add-source").onclick = async () => (await edit("addSource")) && set({ active: cards.length - 1 });
  button("clear").onclick = () => edit("clear");
  select("method").onchange = async () => {
    const before = state.session?.marks ?? 0;
    await edit({ settings: { method: select("method").value } });
    if ((state.session?.marks ?? 0) < before)
      tell("The swaps were taken out, since they need a microphone method. Undo brings them back.", "note");
  };
  select("window").onchange = () => edit({ settings: { window: Number(select("window").value) || null } });
  input("strength").onchange = () =>
    edit({ settings: { strength: Number((2 ** input("strength").valueAsNumber).toPrecision(2)) } });
}
