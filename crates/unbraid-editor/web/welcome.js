// Opening a recording, and the hint for a first visit.

import { open } from "./api.js";
import { button, element, input, tell } from "./dom.js";
import { state, watch } from "./store.js";

/** @param {File} [file] */
async function load(file) {
  element("messages").replaceChildren();
  document.body.classList.add("busy");
  const close = tell(`Opening ${file?.name ?? "the example"}…`, "note");
  await open(file).catch(tell);
  close();
  document.body.classList.remove("busy");
}

/** @param {DragEvent} event */
function onDrag(event) {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  const [file] = event.dataTransfer.files;
  if (event.type === "drop" && file) void load(file);
}

export function startWelcome() {
  // A cookie, because each run has a port of its own, and so a storage of its own.
  let isKnown = document.cookie.includes("unbraid-hint=seen");
  const dismiss = () => {
    document.cookie = "unbraid-hint=seen; path=/; max-age=31536000; samesite=strict";
    isKnown = element("hint").hidden = true;
  };
  watch(["session"], ({ marks }) => {
    element("welcome").hidden = true;
    element("hint").hidden = isKnown || marks > 0;
  });
  element("welcome").hidden = state.session !== null;
  button("dismiss").onclick = dismiss;
  button("example").onclick = () => load();
  button("choose").onclick = button("open").onclick = () => input("file").click();
  input("file").onchange = () => {
    const [file] = input("file").files ?? [];
    if (file) void load(file);
    input("file").value = "";
  };
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) addEventListener(type, onDrag);
}
