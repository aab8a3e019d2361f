// The other end of `src/routes.rs`. Addresses are relative, so each carries the token in the page's own.

import { tell } from "./dom.js";
import { set, state } from "./store.js";
import { whole } from "./view.js";

/** @import { Edit, News } from "./types.js" */

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options) {
  const response = await fetch(`api/${path}`, options);
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response;
}

/**
 * Asks about the open recording.
 * @param {string} what
 * @param {Record<string, unknown>} query
 */
export function get(what, query = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value === null ? [] : [[name, String(value)]]));
  return request(`${state.session?.id}/${what}?${new URLSearchParams(given)}`);
}

/**
 * @param {string} what
 * @param {unknown} body
 */
export async function post(what, body, id = state.session?.id) {
  const headers = { "content-type": "application/json" };
  return (await request(`${id}/${what}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/**
 * Shows a failure, unless it comes from a lost connection, which has a message of its own, or from a closed recording.
 * @param {unknown} error
 */
export function complain(error) {
  if (!(error instanceof TypeError || (error instanceof Refusal && error.status === 410))) tell(error);
}

let version = -1;

/** @param {News} news */
function take(news) {
  if (news.version < version) return;
  version = news.version;
  const { session } = news;
  document.body.classList.toggle("open", session !== null);
  if (session && session.id !== state.session?.id) {
    const fresh = { strokes: [], drawn: -1, selection: null, solos: [], isPlaying: false, cursor: 0, active: 1 };
    set({ ...state, ...fresh, session, view: whole(session, state.view.log) });
  } else {
    set({ session, active: Math.min(state.active, (session?.sources.length ?? 2) - 1) });
  }
}

/** @type {Promise<unknown>} */
let lastEdit = Promise.resolve();
let unsaved = 0;
addEventListener("beforeunload", (event) => unsaved > 0 && event.preventDefault());

/**
 * Sends an edit after all earlier ones. Resolves to whether it was made, and so saved.
 * @param {Edit} change
 */
export function edit(change) {
  const id = state.session?.id;
  const send = async () => {
    try {
      take(await post("edit", change, id));
      return true;
    } catch (error) {
      tell(error instanceof TypeError ? "The last change did not reach the editor." : error);
      // The controls go back to what is saved.
      set({ session: state.session });
      return false;
    } finally {
      unsaved -= 1;
    }
  };
  unsaved += 1;
  const sent = lastEdit.then(send);
  lastEdit = sent;
  return sent;
}

/** Resolves once every edit so far has its answer. */
export const settled = () => lastEdit;

/**
 * Opens a file, or else the example.
 * @param {File} [file]
 */
export async function open(file) {
  await lastEdit;
  const path = file ? `open?${new URLSearchParams({ name: file.name })}` : "example";
  take(await (await request(path, { method: "POST", body: file })).json());
}

export async function connect() {
  take(await (await request("state")).json());
}

/** Follows the server's state for as long as the page lives. */
export async function listen() {
  /** @type {(() => void) | undefined} */
  let closeWarning;
  for (;;) {
    // A browser has only six connections to the server, and each waiting tab would hold one.
    while (document.hidden && !state.isPlaying) await pause(300);
    const answer = request(closeWarning ? "state" : `state?version=${version}`);
    const news = await answer.then((response) => response.json()).catch(() => null);
    if (news) {
      closeWarning?.();
      closeWarning = undefined;
      take(news);
    } else {
      // Leaving the page also ends the request, and needs no warning.
      await pause(closeWarning ? 2000 : 100);
      const kept = state.session?.revision ? ` Your marks are saved in ${state.session.marksFile}.` : "";
      closeWarning ??= tell(`The editor has stopped.${kept} Run “unbraid edit” again to go on.`);
    }
    if (state.isOnline !== Boolean(news)) set({ isOnline: Boolean(news), isPlaying: false });
  }
}

/** @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
