// Times the editor on each file that is named. Times from a stroke are taken in the page. `bench/editing.py` runs it.

import { readFileSync } from "node:fs";

import { Desk, Tab, launch } from "../crates/unbraid-editor/tests/desk.js";

/** Runs in the page: notes when each stroke ends, and when each picture is drawn and each sound queued. */
function observe() {
  window.log = [];
  const note = (what) => window.log.push([what, performance.now()]);
  addEventListener("pointerup", () => note("stroke"), true);
  const changed = ({ target: { dataset }, attributeName }) => {
    const { shown, heard } = dataset;
    if (attributeName === "data-heard") note(`sound ${heard}`);
    else requestAnimationFrame(() => note(`picture ${shown}`));
  };
  const watched = { subtree: true, attributeFilter: ["data-shown", "data-heard"] };
  new MutationObserver((records) => records.forEach(changed)).observe(document, watched);
}

/** The milliseconds from the last stroke to the first of these results, in picture and in sound. */
async function delay(page, revision, stages) {
  const find = ([revision, stages]) => {
    const [, stroke] = window.log.findLast(([what]) => what === "stroke");
    const first = (kind) =>
      window.log.find(([what]) => stages.some((stage) => what === `${kind} ${revision} ${stage}`))?.[1];
    return Math.max(first("picture"), first("sound")) - stroke;
  };
  return (await page.waitForFunction(find, [revision, stages], { polling: 250 })).jsonValue();
}

/** The longest time that scripts ran between two frames, in a trace. */
function longestFrame(trace) {
  const events = JSON.parse(trace).traceEvents.sort((a, b) => a.ts - b.ts);
  const { pid, tid } = events.find(({ name }) => name === "FireAnimationFrame");
  let [longest, sum, end] = [0, 0, 0];
  for (const { name, ts, dur, tdur } of events.filter((event) => event.pid === pid && event.tid === tid)) {
    if (name === "AnimationFrame::Render") sum = 0;
    if (["FunctionCall", "RunMicrotasks"].includes(name) && ts >= end)
      [sum, end] = [sum + (tdur ?? 0), ts + (dur ?? 0)];
    longest = Math.max(longest, sum);
  }
  return longest / 1000;
}

const summary = (times) =>
  `${Math.round(times.toSorted((a, b) => a - b)[times.length >> 1])} (${Math.round(Math.max(...times))})`;

async function measure(browser, file, viewport) {
  const [desk, tab] = [new Desk(), await Tab.open(browser, "about:blank", { viewport })];
  const { page } = tab;
  await page.addInitScript(observe);
  const open = async () => {
    const started = performance.now();
    await page.goto(await desk.edit(file, "--marks", "marks.json"));
    const until = async (selector) => {
      await page.waitForFunction((selector) => document.querySelector(selector), selector, { polling: 10 });
      return Math.round(performance.now() - started);
    };
    return [await until("[data-shown]"), await until('[data-shown$="preview"], [data-shown$="final"]')];
  };
  const [[opened], previews, finals] = [await open(), [], []];

  await page.keyboard.press("c");
  await page.keyboard.press("Space");
  const stroke = (index, seconds = 1.4 + 2.6 * (index % 4)) =>
    tab.drag("r", [
      [seconds, 1100],
      [seconds + 4, 1800 + 900 * index],
    ]);
  for (let index = 0; index < 7; index++) {
    await stroke(index);
    previews.push(await delay(page, index + 1, ["preview", "final"]));
    finals.push(await delay(page, index + 1, ["final"]));
  }
  await browser.startTracing(page, { categories: ["devtools.timeline", "v8.execute"] });
  for (let index = 0; index < 4; index++) {
    await page.keyboard.press("0");
    await tab.drag(
      "b",
      Array.from({ length: 12 }, (_, step) => [2 + 2 * step, 300 * (2 + ((step + index) % 3))]),
    );
    for (let turn = 0; turn < 20; turn++) await page.mouse.wheel(0, -60);
  }
  const script = longestFrame(await browser.stopTracing());
  const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${desk.server.pid}/status`, "utf8"))[1]) / 1000;
  await desk.stop();
  const reopened = (await open()).join(", ");
  const cells = [opened, reopened, summary(previews), summary(finals), script.toFixed(1), Math.round(peak)];
  console.log(
    `| ${await page.textContent("#details")} | ${viewport.width} x ${viewport.height} | ${cells.join(" | ")} |`,
  );
  await page.close();
  await desk.close();
}

const browser = await launch();
console.log(
  "| Recording | Window | First picture | With marks: picture, preview | Preview | Final | Script in a frame | Server, MB |\n|---|---|---|---|---|---|---|---|",
);
for (const file of process.argv.slice(2)) {
  for (const viewport of [
    { width: 1280, height: 720 },
    { width: 1920, height: 1080 },
  ])
    await measure(browser, file, viewport);
}
await browser.close();
