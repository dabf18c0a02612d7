// Draws the stack's state on the map.
import { byId } from "./page.js";

/**
 * @typedef {object} Part
 * @property {"up" | "degraded" | "DOWN" | "starting" | "stopping"} state
 * @property {string} trouble
 * @property {boolean} queue_known
 * @property {boolean} backlog_known
 * @property {number} queued
 * @property {number} outbox_pending
 * @property {number} oldest_pending_seconds
 * @property {number} retrying
 * @property {number} dead_letters
 *
 * @typedef {object} Snapshot
 * @property {string[]} services
 * @property {Record<string, Part>} parts
 * @property {Record<string, number>} published Events that each service published in the last `seconds`.
 * @property {number} seconds
 */

/** @param {Snapshot} snapshot */
export function drawMap({ services, parts, published, seconds }) {
  for (const element of document.querySelectorAll("[data-part]")) {
    const part = parts[element.getAttribute("data-part") ?? ""];
    if (part) drawPart(element, part);
  }
  for (const row of document.querySelectorAll("[data-service]")) {
    const count = published[row.getAttribute("data-service") ?? ""];
    const rate = row.querySelector('[data-show="rate"]');
    if (rate) rate.textContent = count ? `${Math.ceil(count / seconds)}/s` : "";
  }
  const troubles = services.filter((name) => parts[name].trouble).map((name) => `${name}: ${parts[name].trouble}`);
  byId("troubles").replaceChildren(...troubles.map((text) => Object.assign(document.createElement("li"), { textContent: text })));
}

/**
 * @param {Element} element
 * @param {Part} part
 */
function drawPart(element, part) {
  element.setAttribute("data-state", part.state);
  const outbox = [
    part.outbox_pending && `${part.outbox_pending}, oldest ${part.oldest_pending_seconds.toFixed(0)} s`,
    part.retrying && `${part.retrying} to retry`,
    part.dead_letters && `${part.dead_letters} dead`,
  ].filter(Boolean);
  const texts = {
    state: part.state,
    queue: part.queue_known ? String(part.queued || "empty") : "unknown",
    outbox: part.backlog_known ? outbox.join(", ") || "empty" : "unknown",
  };
  for (const [name, text] of Object.entries(texts)) {
    const field = element.querySelector(`[data-show="${name}"]`);
    if (!field) continue;
    field.textContent = text;
    field.classList.toggle("backlog", name !== "state" && text !== "empty");
  }
}
