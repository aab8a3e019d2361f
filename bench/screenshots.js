// Takes the pictures of the editor that the docs show. `bench/example.py` runs it.

import { join } from "node:path";

import { Desk, ROOT, Tab, launch } from "../crates/unbraid-editor/tests/desk.js";

const browser = await launch();

async function shoot(name, file, act) {
  const desk = new Desk();
  const tab = await Tab.open(browser, await desk.edit(file));
  await tab.shows(0);
  await act(tab, tab.page);
  await tab.page.mouse.move(0, 0);
  await tab.page.screenshot({ path: join(ROOT, "docs", name) });
  await desk.close();
}

await shoot("editor.png", "interview.flac", async (tab) => {
  await tab.drag("l", [
    [3.75, 1050],
    [4.4, 980],
    [5.05, 1100],
    [5.12, 3000],
    [5.05, 7300],
    [4.4, 7800],
    [3.85, 7300],
    [3.72, 3000],
  ]);
  await tab.drag("b", [
    [1.5, 1430],
    [2.3, 1430],
  ]);
  await tab.shows(2);
});

await shoot("editor-microphones.png", "meeting.flac", async (tab, page) => {
  await page.selectOption("#method", "blind");
  await page.getByLabel("Mute Remove").click();
  for (const [old, name] of [
    ["Keep", "First talker"],
    ["Remove", "Second talker"],
  ]) {
    await page.getByLabel(`Name of ${old}`).fill(name);
    await page.keyboard.press("Enter");
  }
  await tab.shows(4);
  await page.keyboard.press("2");
  await tab.drag(
    "x",
    [
      [0.05, 500],
      [0.95, 500],
    ],
    2,
  );
  await tab.shows(5);
});
await browser.close();
