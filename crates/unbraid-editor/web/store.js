// What the page knows, and who wants to hear of changes.

/** @import { Session, State } from "./types.js" */

/** @type {State} */
export const state = {
  session: null,
  isOnline: true,
  view: { from: 0, to: 1, low: 50, high: 8000, log: true },
  range: 66,
  showsPaint: true,
  tool: "brush",
  active: 1,
  size: 14,
  opacity: 1,
  harmonics: 6,
  strokes: [],
  drawn: -1,
  selection: null,
  solos: [],
  isBefore: false,
  isLooping: false,
  isPlaying: false,
  cursor: 0,
};

/** @type {{ keys: (keyof State)[], react: (session: Session) => void }[]} */
const watchers = [];

/**
 * Calls `react` whenever one of these parts of the state is set while a recording is open.
 * @param {(keyof State)[]} keys
 * @param {(session: Session) => void} react
 */
export function watch(keys, react) {
  watchers.push({ keys, react });
}

/** @param {Partial<State>} changes */
export function set(changes) {
  Object.assign(state, changes);
  for (const { keys, react } of watchers) {
    if (state.session && keys.some((key) => key in changes)) react(state.session);
  }
}

export const duration = () => (state.session ? state.session.samples / state.session.rate : 1);

/** Whether the method starts from a separation of several microphones. */
export const isSpatial = () => state.session?.method === "blind" || state.session?.method === "ilrma";

/** The factor of each source in the remix. A solo overrides the mutes. */
export function gains() {
  const sources = state.session?.sources ?? [];
  const solos = sources.filter(({ name }) => state.solos.includes(name));
  return sources.map((source) => {
    const isHeard = solos.length > 0 ? solos.includes(source) : !source.muted;
    return isHeard ? 10 ** (source.gain / 20) : 0;
  });
}
