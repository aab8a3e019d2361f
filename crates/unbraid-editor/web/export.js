// The export dialog.

import { Refusal, post, settled } from "./api.js";
import { button, element, find, input, select, sentence } from "./dom.js";
import { gains, state } from "./store.js";

const dialog = find("#export-dialog", HTMLDialogElement);

/** Whether the user has been told that files are in the way. */
let replace = false;

/**
 * @param {string} text
 * @param {boolean} isError
 */
function say(text, isError = false) {
  Object.assign(element("export-result"), { textContent: text, className: isError ? "error" : "" });
  button("write").textContent = replace ? "Replace" : "Export";
}

function reset() {
  replace = false;
  say(`The files go to ${state.session?.folder}`);
}

async function write() {
  const request = { format: select("format").value, gains: input("as-remix").checked ? gains() : null, replace };
  [button("write").disabled, replace] = [true, false];
  say("Exporting…");
  try {
    await settled();
    /** @type {{ files: string[], gain: number }} */
    const { files, gain } = await post("export", request);
    const note = gain < 0 ? `\nAll were turned down by ${(-gain).toFixed(2)} dB, so that none clips.` : "";
    say(`Wrote\n${files.join("\n")}${note}`);
  } catch (error) {
    replace = error instanceof Refusal && error.status === 409;
    say(`${sentence(error)}${replace ? ". Replace it, and any others of this export?" : ""}`, true);
  }
  button("write").disabled = false;
}

export function openExport() {
  if (!button("write").disabled) reset();
  find("#download", HTMLAnchorElement).href = `api/${state.session?.id}/marks`;
  dialog.showModal();
}

export function startExport() {
  button("export").onclick = openExport;
  button("write").onclick = write;
  dialog.onchange = reset;
}
