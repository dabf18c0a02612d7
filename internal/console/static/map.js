// Draws the stack's state on the map.

/**
 * @typedef {object} Part
 * @property {"up" | "degraded" | "DOWN"} state
 * @property {number} queued
 * @property {number} outbox_pending
 * @property {number} oldest_pending_seconds
 * @property {number} retrying
 * @property {number} dead_letters
 *
 * @typedef {object} Snapshot
 * @property {Record<string, Part>} parts
 * @property {{from: string, type: string, count: number}[]} published Events published in the last `seconds`.
 * @property {number} seconds
 */

// Above this many events in a tick, single ones would be a blur.
const MOST_TRAVELLERS = 12;
const TRAVEL_MS = 900;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/** @param {Snapshot} snapshot */
export function drawMap({ parts, published, seconds }) {
  const brokerDown = parts.broker?.state === "DOWN";
  for (const element of document.querySelectorAll("[data-part]")) {
    drawPart(element, parts[element.getAttribute("data-part") ?? ""], brokerDown, parts.postgres.state === "DOWN");
  }
  const total = published.reduce((sum, events) => sum + events.count, 0);
  const asRates = total > MOST_TRAVELLERS || stillness.matches;
  /** @type {HTMLElement} */ (document.getElementById("map-mode")).textContent = brokerDown
    ? "the broker is down: events wait in the outboxes"
    : `showing ${asRates ? "events a second" : "each event"}`;

  const services = [...document.querySelectorAll(".service")].map((card) => card.getAttribute("data-part"));
  for (const edge of document.querySelectorAll(".edge")) {
    const from = edge.getAttribute("data-from");
    const types = edge.getAttribute("data-types")?.split(" ") ?? [];
    const here = published.filter((events) => events.from === from && types.includes(events.type));
    const count = here.reduce((sum, events) => sum + events.count, 0);
    edge.classList.toggle("busy", count > 0);
    /** @type {Element} */ (edge.querySelector("text")).textContent = asRates && count ? `${Math.ceil(count / seconds)}/s` : "";
    if (asRates) continue;
    // A whole saga fits in one tick, so its hops are replayed in the order of the services.
    here.forEach((events, i) => travel(edge, events.type, (services.indexOf(from) + i / 2) * TRAVEL_MS));
  }
}

/**
 * @param {Element} element
 * @param {Part} part
 * @param {boolean} brokerDown
 * @param {boolean} databaseDown
 */
function drawPart(element, part, brokerDown, databaseDown) {
  element.setAttribute("data-state", part.state);
  const notes = [part.retrying && `${part.retrying} to retry`, part.dead_letters && `${part.dead_letters} dead`].filter(Boolean);
  const texts = {
    state: part.state,
    queue: [part.queued ? `${part.queued} waiting` : "empty", ...notes].join(", "),
    outbox: part.outbox_pending ? `${part.outbox_pending}, oldest ${part.oldest_pending_seconds.toFixed(0)} s` : "empty",
  };
  if (brokerDown) texts.queue = "unreachable";
  if (databaseDown) texts.outbox = "unreachable";
  for (const [name, text] of Object.entries(texts)) {
    const field = element.querySelector(`[data-show="${name}"]`);
    if (!field) continue;
    field.textContent = text;
    field.classList.toggle("backlog", name !== "state" && text !== "empty");
  }
}

/**
 * @param {Element} edge
 * @param {string} type
 * @param {number} delay
 */
function travel(edge, type, delay) {
  const create = (/** @type {string} */ tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [traveller, dot, label] = ["g", "circle", "text"].map(create);
  dot.setAttribute("r", "6");
  label.setAttribute("y", "-11");
  label.textContent = type;
  traveller.append(dot, label);
  traveller.style.cssText = `opacity: 0; offset-rotate: 0deg; offset-path: path("${edge.querySelector("path")?.getAttribute("d")}")`;
  document.getElementById("travellers")?.append(traveller);
  const journey = { offsetDistance: ["0%", "100%"], opacity: [1, 1] };
  traveller.animate(journey, { duration: TRAVEL_MS, delay, easing: "ease-in-out" }).onfinish = () => traveller.remove();
}
