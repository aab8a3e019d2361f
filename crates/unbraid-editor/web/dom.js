// Small helpers for the page. Text from users only ever goes into `textContent`, `value` and attributes.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} kind
 * @param {ParentNode} within
 * @returns {T}
 */
export function find(selector, kind, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof kind)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {string} id */
export const element = (id) => find(`#${id}`, HTMLElement);
/** @param {string} id */
export const button = (id) => find(`#${id}`, HTMLButtonElement);
/** @param {string} id */
export const input = (id) => find(`#${id}`, HTMLInputElement);
/** @param {string} id */
export const select = (id) => find(`#${id}`, HTMLSelectElement);

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} name */
export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `icons.svg#${name}`);
  svg.ariaHidden = "true";
  svg.append(use);
  return svg;
}

/**
 * @param {Element} toggle
 * @param {boolean} isPressed
 */
export function press(toggle, isPressed) {
  toggle.ariaPressed = String(isPressed);
}

/**
 * A canvas's context, cleared and in CSS pixels, and its size.
 * @param {HTMLCanvasElement} canvas
 */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(across / width, 0, 0, down / height, 0, 0);
  context.clearRect(0, 0, width, height);
  return { context, width, height };
}

/**
 * A function that has `draw` called once before the next frame, however often it is called itself.
 * @param {() => void} draw
 */
export function oncePerFrame(draw) {
  let frame = 0;
  return () => {
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      draw();
    });
  };
}

/**
 * Shows a message. An error stays until it is closed. Returns what takes it away.
 * @param {unknown} message
 * @param {"error" | "note"} kind
 */
export function tell(message, kind = "error") {
  const text = sentence(message);
  [...element("messages").children].find((other) => other.textContent === text)?.remove();
  const shown = make("div", { className: kind }, text);
  const close = () => shown.remove();
  shown.append(make("button", { ariaLabel: "Close", onclick: close }, icon("close")));
  element("messages").append(shown);
  if (kind === "note") setTimeout(close, 5000);
  return close;
}

/**
 * The server's messages begin in lower case, or with a file's name, which must keep its case.
 * @param {unknown} message
 */
export function sentence(message) {
  return (message instanceof Error ? message.message : String(message)).replace(/^[a-z](?=[a-z]* )/, (c) =>
    c.toUpperCase(),
  );
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
