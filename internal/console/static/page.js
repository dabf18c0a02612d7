// What the other scripts share.

export const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Sends a form in the background, and returns the line of text that answers it.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 * @returns {Promise<{ok: boolean, text: string}>}
 */
export async function post(form, submitter) {
  const body = new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
  try {
    // Not form.action: a button named "action" hides it.
    const response = await fetch(form.getAttribute("action") ?? "", { method: "POST", body, headers: { Accept: "text/plain" } });
    return { ok: response.ok, text: await response.text() };
  } catch {
    return { ok: false, text: "The console did not answer." };
  }
}
