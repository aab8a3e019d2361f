// A working folder with the real binary in it, and the page in Chromium, driven as a user would.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const BINARY = process.env.UNBRAID ?? join(ROOT, "target/debug/unbraid");

/** `CHROMIUM` names another browser than the one on the path. */
export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("install chromium, or set CHROMIUM to the path of Chromium or Chrome");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export class Desk {
  folder = mkdtempSync(join(tmpdir(), "unbraid-"));

  constructor() {
    cpSync(join(ROOT, "examples"), this.folder, { recursive: true, filter: (path) => !path.endsWith(".json") });
  }

  path(name) {
    return join(this.folder, name);
  }

  json(name) {
    return JSON.parse(readFileSync(this.path(name), "utf8"));
  }

  /** Runs a command to its end, and returns its report. */
  run(...words) {
    return JSON.parse(execFileSync(BINARY, [...words, "--json"], { cwd: this.folder, stdio: "pipe" }));
  }

  /** Starts `unbraid edit` with no browser, and returns its address. */
  edit(...words) {
    return this.start(["--no-open", ...words]);
  }

  async start(words, variables = {}) {
    const options = { cwd: this.folder, env: { ...process.env, ...variables }, stdio: ["ignore", "pipe", "ignore"] };
    this.server = spawn(BINARY, ["edit", ...words], options);
    for await (const address of createInterface(this.server.stdout)) return (this.address = address);
    throw new Error("the editor did not start");
  }

  /** Returns its exit status. */
  async stop(signal = "SIGINT") {
    return this.server?.kill(signal) ? (await once(this.server, "exit"))[0] : null;
  }

  async close() {
    await this.stop("SIGKILL");
    rmSync(this.folder, { recursive: true });
  }
}

export class Tab {
  /** What the page threw or logged as an error. */
  errors = [];

  static async open(browser, address, options = {}) {
    const tab = new Tab();
    tab.page = await browser.newPage({ viewport: { width: 1280, height: 720 }, ...options });
    tab.page.on("pageerror", (error) => tab.errors.push(error.message));
    await tab.page.goto(address);
    return tab;
  }

  /** Waits until the pictures show the final result of a revision. */
  async shows(revision) {
    await this.page.waitForSelector(`#lanes[data-shown="${revision} final"]`, { state: "attached" });
    await this.page.evaluate(
      () => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))),
    );
  }

  /** The pixel of each [seconds, hertz] in a lane. */
  pixels(points, lane = 0) {
    const locate = async ([points, lane]) => {
      const { xOf, yOf } = await import(new URL("view.js", location.href));
      const { left, top, width, height } = document.querySelectorAll(".picture")[lane].getBoundingClientRect();
      return points.map(([seconds, hertz]) => ({ x: left + xOf(seconds, width), y: top + yOf(hertz, height) }));
    };
    return this.page.evaluate(locate, [points, lane]);
  }

  /** Chooses a tool by its key, and drags it through points with the mouse. */
  async drag(key, points, lane = 0) {
    const [{ mouse, keyboard }, [first, ...others]] = [this.page, await this.pixels(points, lane)];
    await keyboard.press(key);
    await mouse.move(first.x, first.y);
    await mouse.down();
    for (const { x, y } of others) await mouse.move(x, y, { steps: 4 });
    await mouse.up();
  }

  /** Exports through the dialog, and returns what it then says. */
  async export({ remix = false, format = "float" } = {}) {
    await this.page.click("#export");
    await this.page.check(remix ? "#as-remix" : "#as-stems");
    await this.page.selectOption("#format", format);
    return this.write();
  }

  async write() {
    await this.page.click("#write");
    await this.page.waitForSelector("#write:enabled");
    const said = await this.page.textContent("#export-result");
    if (said.startsWith("Wrote")) await this.page.keyboard.press("Escape");
    return said;
  }
}
