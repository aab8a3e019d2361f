// The editor's server without a page: whom it answers, what it refuses, and what it does to the marks file.

import assert from "node:assert/strict";
import { chmodSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Desk } from "./desk.js";

const MARKS = "interview.flac.marks.json";
const MARK = { mark: { tool: "box", source: "Remove", time: [1.4, 2.4] } };

/** A test with an editor. `ask` sends a path as it is, and `api` a request about the open recording. */
function serving(name, body) {
  test(name, async (t) => {
    const desk = new Desk();
    t.after(() => desk.close());
    const { port, pathname } = new URL(await desk.edit("interview.flac"));
    const ask = (path, { json, headers } = {}) =>
      new Promise((resolve, reject) => {
        const options = { host: "127.0.0.1", port, path, method: json ? "POST" : "GET", agent: false };
        const answer = async (response) => resolve({ status: response.statusCode, text: await text(response) });
        request({ ...options, headers: { "content-type": "application/json", ...headers } }, answer)
          .on("error", reject)
          .end(JSON.stringify(json));
      });
    const session = async () => JSON.parse((await ask(`${pathname}api/state`)).text).session;
    const base = `${pathname}api/${(await session()).id}/`;
    await body({ desk, port, page: pathname, ask, session, api: (path, options) => ask(base + path, options) });
  });
}

serving("only its own page is answered", async ({ desk, port, page, ask, api, session }) => {
  for (const path of ["/", "/main.js", "/api/state", `${page.slice(0, -2)}/`, `/${"0".repeat(32)}/api/state`]) {
    assert.equal((await ask(path)).status, 403, path);
  }
  const strangers = [
    { host: `other.example:${port}` },
    { host: `localhost.other.example:${port}` },
    { origin: "http://other.example" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
  ];
  for (const headers of strangers)
    assert.equal((await api("edit", { json: MARK, headers })).status, 403, JSON.stringify(headers));
  assert.equal((await session()).marks, 0);
  const own = { host: `localhost:${port}`, origin: `http://localhost:${port}` };
  assert.equal((await api("edit", { json: MARK, headers: own })).status, 200);

  const first = desk.address;
  await desk.stop();
  assert.notEqual(await desk.edit("--port", port), first);
  assert.equal((await ask(page)).status, 403);
});

serving("no request names a file", async ({ desk, page, ask, api }) => {
  const before = readdirSync(desk.folder);
  for (const name of ["interview.flac", "../interview.flac", "..%2FCargo.toml"])
    assert.equal((await ask(page + name)).status, 404);
  assert.equal((await api("edit", { json: { settings: { audio: "duet.flac" } } })).status, 400);
  assert.deepEqual(readdirSync(desk.folder), before);
});

serving("what is too large or senseless is refused, and the editor goes on", async ({ api, session }) => {
  const view = {
    width: 50,
    height: 20,
    from: 0,
    to: 5,
    low: 50,
    high: 8000,
    log: true,
    window: 64,
    range: 60,
    paint: true,
  };
  const picture = (changes) => api(`picture?${new URLSearchParams({ ...view, ...changes })}`);
  await api("edit", { json: MARK });
  assert.equal((await picture({})).status, 200);
  const pictures = [
    { width: 5000 },
    { height: 0 },
    { to: "NaN" },
    { to: "inf" },
    { from: 6 },
    { low: 0 },
    { window: 1e9 },
  ].map(picture);
  const sounds = ["from=5&to=5&gains=", "from=0&to=280000&gains=", "from=0&to=9&gains=1,NaN"].map((query) =>
    api(`sound?${query}`),
  );
  const edits = [
    { mark: 5 },
    { removeSource: "Keep" },
    { settings: { method: "blind" } },
    { mark: { ...MARK.mark, time: [90, 91] } },
  ];
  for (const { status, text } of await Promise.all([
    ...pictures,
    ...sounds,
    ...edits.map((json) => api("edit", { json })),
  ])) {
    assert.ok(status === 400 && !text.includes("the editor failed"), `${status} ${text}`);
  }
  assert.equal((await api("edit", { json: { mark: "x".repeat(1 << 20) } })).status, 413);
  assert.equal((await session()).revision, 1);
});

serving(
  "a marks file that was changed from outside is taken in, and never overwritten",
  async ({ desk, api, session }) => {
    await api("edit", { json: MARK });
    const typed = desk.json(MARKS);
    typed.marks.push({ tool: "solo", source: "Keep", time: [5.2, 6.2] });
    writeFileSync(desk.path(MARKS), JSON.stringify(typed));
    await api("edit", { json: MARK });
    assert.deepEqual(
      desk.json(MARKS).marks.map(({ tool }) => tool),
      ["box", "solo", "box"],
    );

    writeFileSync(desk.path(MARKS), "{ half typed");
    assert.match((await api("edit", { json: MARK })).text, /changed from outside/);
    assert.equal(readFileSync(desk.path(MARKS), "utf8"), "{ half typed");
    rmSync(desk.path(MARKS));
    await api("edit", { json: MARK });
    assert.deepEqual([desk.json(MARKS).marks.length, (await session()).marks], [4, 4]);
  },
);

test(
  "the browser is given an address that works once",
  { skip: process.platform !== "linux", timeout: 60_000 },
  async (t) => {
    const desk = new Desk();
    t.after(() => desk.close());
    // It stands in for the system's opener.
    mkdirSync(desk.path("bin"));
    writeFileSync(desk.path("bin/xdg-open"), '#!/bin/sh\necho "$1" > opening && mv opening opened\n');
    chmodSync(desk.path("bin/xdg-open"), 0o755);
    await desk.start([], { PATH: `${desk.path("bin")}:${process.env.PATH}` });
    while (!readdirSync(desk.folder).includes("opened")) await setTimeout(20, null, { signal: t.signal });
    const invitation = readFileSync(desk.path("opened"), "utf8").trim();
    assert.equal((await fetch(invitation)).url, desk.address);
    assert.equal((await fetch(invitation)).status, 403);
  },
);
