// Steps through a subject's transactions. The URL names the step by its key, which stays the same while
// the subject moves on.

const keys = () => [...document.querySelectorAll("[data-explains]")].map((step) => step.getAttribute("data-explains"));
const chosen = () => keys().indexOf(location.hash.replace("#step-", ""));
const current = () => Math.max(chosen(), 0);

/** Shows the current step, if this page has steps. Until one is chosen, the diagram is shown whole. */
export function showStep() {
  const all = keys();
  if (all.length === 0) return;
  const step = current();
  document.querySelectorAll("[data-explains]").forEach((explanation, i) => explanation.toggleAttribute("hidden", i !== step));
  for (const element of document.querySelectorAll("[data-step]")) {
    const place = all.indexOf(element.getAttribute("data-step"));
    element.classList.toggle("current", place === step);
    element.classList.toggle("later", chosen() >= 0 && place > step);
  }
  document.getElementById("back")?.setAttribute("aria-disabled", String(step === 0));
  document.getElementById("forward")?.setAttribute("aria-disabled", String(step === all.length - 1));
}

function showChoice() {
  const focused = document.activeElement?.closest("[data-explains]");
  showStep();
  if (focused?.hasAttribute("hidden")) document.getElementById("forward")?.focus({ preventScroll: true });
  if (chosen() >= 0) document.querySelector("#diagram .current .box")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** @param {string | null | undefined} key */
function goTo(key) {
  if (!key) return;
  history.replaceState(null, "", `#step-${key}`);
  showChoice();
}

document.addEventListener("click", (event) => {
  const control = /** @type {Element} */ (event.target).closest("[data-move], #diagram [data-step]");
  if (control) goTo(control.getAttribute("data-step") ?? keys()[current() + Number(control.getAttribute("data-move"))]);
});

document.addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move || event.altKey || event.metaKey || keys().length === 0) return;
  event.preventDefault();
  goTo(keys()[current() + move]);
});

addEventListener("hashchange", showChoice);
addEventListener("load", showChoice);
