// Plays a subject's recorded steps on the map, one after another, slowly enough to follow.
import { byId, post } from "./page.js";

/**
 * @typedef {object} Step
 * @property {string} key
 * @property {string} service
 * @property {string} handler
 * @property {string} [heard]
 * @property {string} [from]
 * @property {string} [cause]
 * @property {string} state
 * @property {string} words
 * @property {string[]} emits
 *
 * @typedef {{steps: Step[], waiting: string[], settled: boolean, summary: string}} Trace
 */

const TRAVEL_MS = 900;
const READING_MS = 1500;
const DOUBLE_CLICK_MS = 1000;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

const pause = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));
const caption = (/** @type {string} */ text) => (byId("caption-text").textContent = text);

/** The page of the subject that is playing. A newer scenario takes over. */
let playing = "";

/** @param {string} page The subject's page. */
async function play(page) {
  playing = page;
  Object.assign(byId("caption-link"), { href: page, hidden: false });
  /** @type {Set<string>} */
  const played = new Set();
  while (playing === page) {
    const trace = await read(page);
    if (playing !== page) return;
    const next = trace?.steps.find((s) => s.state === "done" && !played.has(s.key) && (!s.cause || played.has(s.cause)));
    if (next) {
      played.add(next.key);
      await playStep(next, played.size);
      continue;
    }
    light([]);
    if (trace?.settled) return void caption(trace.summary);
    caption(trace ? `Waiting: ${trace.waiting.join(" ")}` : "The trace cannot be read now. Trying again.");
    await pause(1000);
  }
}

/** @returns {Promise<Trace | undefined>} */
async function read(/** @type {string} */ page) {
  const response = await fetch(`${page}/steps`, { headers: { Accept: "text/plain" } }).catch(() => undefined);
  return response?.ok ? response.json() : undefined;
}

/**
 * @param {Step} step
 * @param {number} number
 */
async function playStep(step, number) {
  const within = (/** @type {string | undefined} */ service, /** @type {string} */ selector) =>
    document.querySelector(`[data-service="${CSS.escape(service ?? "")}"] ${selector}`);
  const label = `[data-type="${CSS.escape(step.heard ?? "")}"]`;
  const card = within(step.service, ".service");
  const sent = within(step.from, `.out ${label}`);
  const got = within(step.service, `.in ${label}`);
  const began = step.heard ? `${step.from} → ${step.heard} → ${step.service}` : `${step.handler} → ${step.service}`;
  caption(`${number}. ${began}: ${step.words}${step.emits.length ? `. It sends ${step.emits.join(", ")}.` : "."}`);
  light([card, sent, got]);
  card?.scrollIntoView({ block: "nearest" });
  if (sent && got && !stillness.matches) await travel(sent, got);
  await pause(READING_MS);
}

/** @param {(Element | null)[]} elements */
function light(elements) {
  for (const element of document.querySelectorAll("#map .lit")) element.classList.remove("lit");
  for (const element of elements) element?.classList.add("lit");
}

/**
 * Moves a dot along the sender's arrow, through the broker, and back along the receiver's.
 * @param {Element} sent
 * @param {Element} got
 */
async function travel(sent, got) {
  const map = byId("map").getBoundingClientRect();
  const [out, back] = [sent, got].map((label) => /** @type {Element} */ (label.closest(".wire")).getBoundingClientRect());
  const broker = byId("carrier").getBoundingClientRect();
  const through = broker.left + broker.width / 2;
  const path = [[out.left, out.bottom], [through, out.bottom], [through, back.top], [back.left, back.top]];
  const frames = path.map(([x, y]) => ({ translate: `${x - map.left}px ${y - map.top}px` }));
  byId("traveller").hidden = false;
  await byId("traveller").animate(frames, TRAVEL_MS).finished;
  byId("traveller").hidden = true;
}

let keyTimer = 0;

document.getElementById("stories")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  const { ok, text } = await post(form, event.submitter);
  document.querySelector(".map")?.scrollIntoView({ block: "nearest" });
  if (!ok) {
    playing = "";
    return void caption(`The request was not confirmed: ${text}`);
  }
  // Until the key changes, pressing the same button again is the same request.
  const key = /** @type {HTMLInputElement} */ (form.elements.namedItem("key"));
  clearTimeout(keyTimer);
  keyTimer = setTimeout(() => (key.value = crypto.getRandomValues(new Uint32Array(4)).join("-")), DOUBLE_CLICK_MS);
  if (playing !== text) play(text);
});
