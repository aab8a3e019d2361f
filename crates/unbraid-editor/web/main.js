// Starts the page. Each part watches the store and draws itself.

import { connect, listen } from "./api.js";
import { tell } from "./dom.js";
import { startExport } from "./export.js";
import { startLanes } from "./lanes.js";
import { startOverview } from "./overview.js";
import { startPlayer } from "./player.js";
import { startShortcuts } from "./shortcuts.js";
import { startSources } from "./sources.js";
import { set, state } from "./store.js";
import { startToolbar } from "./toolbar.js";
import { startTransport } from "./transport.js";
import { startWelcome } from "./welcome.js";

addEventListener("error", ({ message }) => tell(message));
addEventListener("unhandledrejection", ({ reason }) => tell(reason));

await connect();
for (const start of [
  startPlayer,
  startTransport,
  startToolbar,
  startSources,
  startLanes,
  startOverview,
  startExport,
  startShortcuts,
  startWelcome,
]) {
  start();
}
set({ ...state });
await listen();
