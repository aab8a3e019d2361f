// The editor in a real browser, with real pointer events.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { Desk, Tab, launch } from "./desk.js";

const browser = await launch();
after(() => browser.close());

const MARKS = "interview.flac.marks.json";
const FIRST_RING = [
  [1.45, 1430],
  [2.3, 1430],
];
const SECOND_RING = [
  [3.8, 2300],
  [5.05, 6800],
];

/** A test with an editor and one tab, in which no script may fail. */
function editing(name, file, body, options) {
  test(name, async (t) => {
    const desk = new Desk();
    t.after(() => desk.close());
    const tab = await Tab.open(browser, await desk.edit(...(file ? [file] : [])), options);
    t.after(() => tab.page.close());
    if (file) await tab.shows(0);
    await body({ desk, tab, page: tab.page });
    assert.deepEqual(tab.errors, []);
  });
}

const tools = (desk) => desk.json(MARKS).marks.map(({ tool }) => tool);
const near = (found, wanted, share) =>
  assert.ok(Math.abs(found / wanted - 1) < share, `${found} is not near ${wanted}`);

/** The colour of a lane's picture at a time and frequency. */
async function colourAt(tab, point, lane) {
  const read = ([{ x, y }, lane]) => {
    const canvas = document.querySelectorAll(".picture")[lane];
    const { left, top } = canvas.getBoundingClientRect();
    return [...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data];
  };
  return tab.page.evaluate(read, [(await tab.pixels([point], lane))[0], lane]);
}

editing("two strokes take the phone out, and the export equals the render", "interview.flac", async ({ desk, tab }) => {
  const lastRing = [9.6, 1268];
  assert.ok((await colourAt(tab, lastRing, 2))[0] < 20);
  await tab.drag("b", FIRST_RING);
  await tab.drag("r", SECOND_RING, 1);
  await tab.shows(2);
  assert.ok((await colourAt(tab, lastRing, 2))[0] > 150);

  assert.match(await tab.export(), /^Wrote/);
  const files = ["Keep", "Remove"].map((name) => `separated/interview/${name}.wav`);
  const { mean } = desk.run("score", "--truth", "interview-truth.flac", "--estimate", ...files);
  assert.ok(mean.sdr > 13, `${mean.sdr} dB`);
  await tab.export({ remix: true, format: "flac" });
  desk.run("render", MARKS, "-o", "rendered");
  desk.run("render", MARKS, "-o", "rendered", "--remix", "--format", "flac");
  for (const name of ["Keep.wav", "Remove.wav", "remix.flac"]) {
    const [exported, rendered] = ["separated", "rendered"].map((folder) =>
      readFileSync(desk.path(`${folder}/interview/${name}`)),
    );
    assert.ok(exported.equals(rendered), name);
  }

  writeFileSync(desk.path(files[0]), "precious");
  assert.match(await tab.export(), /already exists/);
  assert.equal(readFileSync(desk.path(files[0]), "utf8"), "precious");
  assert.match(await tab.write(), /^Wrote/);
});

editing("each tool saves its mark in seconds and hertz, at any zoom", "interview.flac", async ({ desk, tab, page }) => {
  const [centre] = await tab.pixels([[5, 1000]]);
  await page.mouse.move(centre.x, centre.y);
  await page.mouse.wheel(0, -400);
  await page.waitForFunction(async () => (await import(new URL("store.js", location.href))).state.view.from > 2);
  await page.keyboard.press("g");
  for (const key of "bhrltfeox")
    await tab.drag(key, [
      [4, 1000],
      [4.2, 5000],
      [6, 3000],
    ]);
  await tab.shows(9);
  assert.deepEqual(tools(desk), ["brush", "harmonic", "box", "lasso", "box", "box", "erase", "solo", "silent"]);
  const [brush, harmonic, box, , time, band] = desk.json(MARKS).marks;
  [...box.time, ...box.frequency, ...brush.points[0]].forEach((found, i) =>
    near(found, [4, 6, 1000, 3000, 4, 1000][i], 0.05),
  );
  assert.deepEqual([time.frequency, band.time, harmonic.harmonics, brush.hertz > 0], [undefined, undefined, 6, true]);
});

editing("undo, redo, a reload and a killed server lose no mark", "interview.flac", async ({ desk, tab, page }) => {
  await tab.drag("b", FIRST_RING);
  await tab.drag("r", SECOND_RING);
  await page.keyboard.press("Control+z");
  await tab.shows(3);
  assert.deepEqual(tools(desk), ["brush"]);
  await page.reload();
  await page.click("#redo");
  await tab.shows(4);

  await desk.stop("SIGKILL");
  await page.getByText("The editor has stopped. Your marks are saved in").waitFor();
  await page.goto(await desk.edit("interview.flac"));
  await page.getByText("2 marks, saved").waitFor();
  await page.click("#undo");
  await tab.shows(1);
  assert.deepEqual(tools(desk), ["brush"]);
  assert.equal(await desk.stop(), 0);
});

editing("a second tab sees and adds to the same work", "interview.flac", async ({ desk, tab }) => {
  const other = await Tab.open(browser, desk.address);
  await other.shows(0);
  await Promise.all([tab.drag("b", FIRST_RING), other.drag("r", SECOND_RING)]);
  await Promise.all([tab.shows(2), other.shows(2)]);
  assert.deepEqual(tools(desk).sort(), ["box", "brush"]);
  await other.page.click("#clear");
  await tab.page.getByText("0 marks, saved").waitFor();
  await other.page.close();
});

editing(
  "sources are added, named, coloured and removed, and names stay text",
  "interview.flac",
  async ({ desk, tab, page }) => {
    const name = '../<img src=x onerror="throw 1">';
    await page.click("#add-source");
    await page.getByLabel("Name of Source 3").fill(name);
    await page.keyboard.press("Enter");
    await page.getByLabel(`Colour of ${name}`).fill("#123456");
    await tab.shows(3);
    await page.getByLabel(`Paint with ${name}`).click();
    await tab.drag("b", FIRST_RING);
    await page.keyboard.press("2");
    await tab.drag("r", SECOND_RING);
    await page.getByLabel("Name of Keep").fill("Remove");
    await page.keyboard.press("Enter");
    await page.getByRole("alert").getByText("must differ").waitFor();
    await page.getByLabel("Remove Remove").click();
    await tab.shows(6);

    const { sources, marks } = desk.json(MARKS);
    assert.deepEqual([sources.length, sources[1].colour, marks.map(({ source }) => source)], [2, "#123456", [name]]);
    assert.deepEqual(await page.locator(".lane span").allTextContents(), ["Mixture", "Keep", name]);
    await tab.export();
    assert.deepEqual(readdirSync(desk.path("separated/interview")).sort(), [
      "Keep.wav",
      "_..__img src=x onerror=_throw 1__.wav",
    ]);
  },
);

/** Runs in the page: notes when each piece of sound is to play, and how strong the phone's tone is in it. */
function eavesdrop() {
  const { start } = AudioBufferSourceNode.prototype;
  window.pieces = [];
  AudioBufferSourceNode.prototype.start = function (when, offset) {
    const [samples, turn] = [this.buffer.getChannelData(0), (2 * Math.PI * 1268) / this.buffer.sampleRate];
    let tone = 0;
    // The ring warbles, so its phase holds only for a moment.
    for (let first = 0; first + 800 <= samples.length; first += 800) {
      const part = samples.subarray(first, first + 800);
      tone = Math.max(
        tone,
        Math.hypot(...[Math.cos, Math.sin].map((wave) => part.reduce((sum, x, n) => sum + x * wave(turn * n), 0))),
      );
    }
    window.pieces.push({ when, end: when + this.buffer.duration - offset, tone });
    return start.call(this, when, offset);
  };
}

editing("a loop plays on while a stroke takes the phone out of it", "interview.flac", async ({ tab, page }) => {
  await page.evaluate(eavesdrop);
  const nextTone = async () => {
    const count = await page.evaluate(() => window.pieces.length);
    return (
      await page.waitForFunction(
        (count) => window.pieces.slice(count + 1).find(({ when, end }) => end - when > 0.3)?.tone,
        count,
      )
    ).jsonValue();
  };
  await tab.drag("v", [
    [1.5, 1000],
    [2.3, 1000],
  ]);
  await page.keyboard.press("c");
  await page.keyboard.press("Space");
  const before = await nextTone();
  await tab.drag("b", FIRST_RING);
  await tab.shows(1);
  const left = (await nextTone()) / before;
  // The voice has some sound at that pitch too.
  assert.ok(left < 0.25, `${left} of the tone is left`);
  await page.keyboard.press("a");
  assert.ok((await nextTone()) > before / 2);
  await page.keyboard.press("a");
  await page.keyboard.press("s");
  assert.ok((await nextTone()) > before / 2);
  assert.match(await page.textContent("#clock"), /^0:0[12]\./);
  assert.equal(await page.getAttribute("#play", "aria-label"), "Pause");

  await page.keyboard.press("c");
  await page.getByRole("button", { name: "Play", exact: true }).waitFor();
});

editing(
  "a pen and a finger paint, and two fingers zoom",
  "interview.flac",
  async ({ desk, tab, page }) => {
    const [[from, to], input] = [await tab.pixels(FIRST_RING), await page.context().newCDPSession(page)];
    for (const [type, place] of [
      ["mousePressed", from],
      ["mouseMoved", to],
      ["mouseReleased", to],
    ]) {
      await input.send("Input.dispatchMouseEvent", {
        type,
        ...place,
        pointerType: "pen",
        button: "left",
        clickCount: 1,
      });
    }
    const touch = async (...steps) => {
      for (const [index, places] of [...steps, []].entries()) {
        const type = index === 0 ? "touchStart" : places.length > 0 ? "touchMove" : "touchEnd";
        await input.send("Input.dispatchTouchEvent", {
          type,
          touchPoints: places.map((place, id) => ({ ...place, id })),
        });
      }
    };
    await touch([from], [to]);
    await touch([from, to], [from, { ...to, x: 2 * to.x - from.x }]);
    await tab.shows(2);
    const [wider, further] = await tab.pixels(FIRST_RING);
    near(further.x - wider.x, 2 * (to.x - from.x), 0.1);
    assert.deepEqual(
      desk.json(MARKS).marks.map(({ points }) => points.length > 5),
      [true, true],
    );
  },
  { hasTouch: true },
);

editing(
  "two microphones start from the blind separation, and a band can be swapped",
  "meeting.flac",
  async ({ desk, tab, page }) => {
    const files = ["Keep", "Remove"].map((name) => `separated/meeting/${name}.wav`);
    const truth = desk.run("separate", "meeting.flac", "--mic", "all", "-o", "blind").sources.map(({ file }) => file);
    const score = () => desk.run("score", "--truth", ...truth, "--estimate", ...files).mean.sdr;
    await page.selectOption("#method", "blind");
    await tab.shows(1);
    await tab.export();
    assert.ok(score() > 40);
    await tab.drag(
      "w",
      [
        [2, 400],
        [3, 3000],
      ],
      1,
    );
    await tab.shows(2);
    await tab.export();
    await tab.write();
    assert.ok(score() < 8);
    await page.selectOption("#method", "auto");
    await page.getByText("The swaps were taken out").waitFor();
  },
);

editing("without a file it offers the example and takes a dropped one", null, async ({ desk, tab, page }) => {
  const drop = async (name, bytes) => {
    const transfer = ([name, bytes]) => {
      const data = new DataTransfer();
      data.items.add(new File([Uint8Array.from(atob(bytes), (byte) => byte.charCodeAt(0))], name));
      return data;
    };
    await page.dispatchEvent("body", "drop", {
      dataTransfer: await page.evaluateHandle(transfer, [name, bytes.toString("base64")]),
    });
  };
  const opens = (name) => page.locator("#name").getByText(name, { exact: true }).waitFor();
  await drop("notes.txt", Buffer.from("This is no recording."));
  await page.getByRole("alert").getByText("notes.txt: this is not audio").waitFor();
  await page.click("#example");
  await page.click("#dismiss");
  await tab.drag("b", FIRST_RING);
  await tab.shows(1);
  await drop("example.flac", readFileSync(desk.path("duet.flac")));
  await opens("example-2.flac");
  await drop("example.flac", readFileSync(desk.path("interview.flac")));
  await opens("example.flac");
  assert.equal(await page.textContent("#saved"), "1 mark, saved");
  assert.deepEqual(readdirSync(desk.path("separated")), ["example", "example-2"]);
});

editing("every control has a name, and the help lists the keys", "interview.flac", async ({ page }) => {
  const nameless = /^\s*- (button|slider|radio|textbox|combobox|spinbutton|img)\b(?! ")/m;
  assert.doesNotMatch(await page.locator("body").ariaSnapshot(), nameless);
  await page.keyboard.press("?");
  assert.match(await page.getByRole("dialog").textContent(), /Harmonic brush H.*Undo Ctrl\+Z/s);
});
