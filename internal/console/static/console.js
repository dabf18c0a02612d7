// Connects the page to the stack: the live stream, regions that refresh, and buttons that act in the background.
import { drawMap } from "./map.js";
import { showStep } from "./stepper.js";

/** @typedef {import("./map.js").Snapshot} Snapshot */

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {"live" | "disconnected"} state */
function showConnection(state) {
  const label = byId("connection");
  if (label.dataset.state === state) return;
  label.dataset.state = state;
  label.textContent = state === "live" ? "live" : "disconnected, retrying";
}

/** @type {EventSource | undefined} */
let stream;

// Only a visible tab listens: browsers allow a site few connections.
function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource("/live");
  stream.onerror = () => showConnection("disconnected");
  stream.onmessage = (message) => {
    /** @type {Record<string, Snapshot>} */
    const styles = JSON.parse(message.data);
    showConnection("live");
    const parts = Object.values(styles).flatMap((style) => Object.values(style.parts));
    const dead = parts.reduce((sum, part) => sum + part.dead_letters, 0);
    byId("dead-count").textContent = dead ? ` (${dead})` : "";
    if (document.getElementById("map")) drawMap(styles[document.body.dataset.style ?? ""]);
    if (styles[Object.keys(styles)[0]].parts.postgres.state === "up") refresh();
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
  await Promise.allSettled(regions.map(refreshRegion));
  refreshing = false;
}

/** @param {HTMLElement} region */
async function refreshRegion(region) {
  const response = await fetch(region.dataset.refresh || location.href);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(region.id);
  if (!fresh || fresh.innerHTML === shown.get(region.id)) return;
  shown.set(region.id, fresh.innerHTML);
  const focused = region.contains(document.activeElement) && document.activeElement?.id;
  region.replaceChildren(...fresh.childNodes);
  showStep();
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

let toastTimer = 0;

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
  const body = new URLSearchParams([...new FormData(form, event.submitter)].map(([name, value]) => [name, String(value)]));
  toast("Working…");
  try {
    // Not form.action: a button named "action" hides it.
    const response = await fetch(form.getAttribute("action") ?? "", { method: "POST", body, headers: { Accept: "text/plain" } });
    toast(await response.text());
  } catch {
    toast("The console did not answer.");
  }
  refresh();
});

document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => stream?.close());
listen();
showStep();
