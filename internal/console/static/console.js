// Connects the page to the stack: the live stream, regions that refresh, and buttons that act in the background.
import { drawMap } from "./map.js";
import { byId, post } from "./page.js";
import { showStep } from "./stepper.js";
import "./story.js";

/** @typedef {import("./map.js").Snapshot} Snapshot */

const CONNECTION = { live: "live", DOWN: "a database is down", disconnected: "disconnected, retrying" };

/** @param {keyof typeof CONNECTION} state */
function showConnection(state) {
  const label = byId("connection");
  if (label.dataset.state === state) return;
  label.dataset.state = state;
  label.textContent = CONNECTION[state];
}

/** @param {Snapshot[]} snapshots */
function showDeadLetters(snapshots) {
  const services = snapshots.flatMap((style) => style.services.map((name) => style.parts[name]));
  const dead = services.reduce((sum, part) => sum + part.dead_letters, 0);
  const count = services.every((part) => part.backlog_known) ? dead : `${dead || ""}?`;
  byId("dead-count").textContent = count ? ` (${count})` : "";
}

/** @type {EventSource | undefined} */
let stream;

// Only a visible tab listens: browsers allow a site few connections.
function listen() {
  stream?.close();
  if (document.hidden || !byId("connection")) return; // the explorer can run with no stack
  stream = new EventSource("/live");
  stream.onerror = () => showConnection("disconnected");
  stream.onmessage = (message) => {
    /** @type {Record<string, Snapshot>} */
    const styles = JSON.parse(message.data);
    const databasesUp = Object.values(styles).every((style) => style.parts.postgres.state === "up");
    showConnection(databasesUp ? "live" : "DOWN");
    showDeadLetters(Object.values(styles));
    if (document.getElementById("map")) drawMap(styles[document.body.dataset.style ?? ""]);
    if (databasesUp) refresh();
    else regions.forEach((region) => region.classList.add("stale"));
  };
}

/** The markup that each region last came with, so that an unchanged one is left alone. @type {Map<string, string>} */
const shown = new Map();
const regions = [...document.querySelectorAll("[data-refresh]")].map((region) => /** @type {HTMLElement} */ (region));
for (const region of regions) shown.set(region.id, region.innerHTML);

let refreshing = false;

async function refresh() {
  if (refreshing) return;
  refreshing = true;
  await Promise.allSettled([...regions.map(refreshRegion), leaveErrorPage()]);
  refreshing = false;
}

async function leaveErrorPage() {
  if (document.getElementById("passing") && (await fetch(location.href)).ok) location.reload();
}

/** Replaces a region's content, and keeps what the user had focused, opened and scrolled to. @param {HTMLElement} region */
async function refreshRegion(region) {
  const response = await fetch(region.dataset.refresh || location.href);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(region.id);
  region.classList.toggle("stale", !fresh);
  if (!fresh || fresh.innerHTML === shown.get(region.id)) return;
  shown.set(region.id, fresh.innerHTML);
  const focused = region.contains(document.activeElement) && document.activeElement?.id;
  const opened = [...region.querySelectorAll("details[open]")].map((details) => details.id);
  const scrolled = [...region.querySelectorAll(".scroll[id]")].map(({ id, scrollLeft }) => ({ id, scrollLeft }));
  region.replaceChildren(...fresh.childNodes);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  for (const { id, scrollLeft } of scrolled) document.getElementById(id)?.scrollTo({ left: scrollLeft });
  showStep();
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

let toastTimer = 0;
let lastRequest = 0;

/** @param {string} text */
function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 6000);
}

document.addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.hasAttribute("data-background")) return;
  event.preventDefault();
  const request = ++lastRequest;
  toast("Working…");
  const { text } = await post(form, event.submitter);
  if (request === lastRequest) toast(text);
  if (byId("connection").dataset.state === "live") refresh();
});

document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => stream?.close());
listen();
showStep();
// In the explorer, show the step that was just chosen, and the state below it.
if (document.getElementById("undo")) byId("state").scrollIntoView({ block: "nearest" });
