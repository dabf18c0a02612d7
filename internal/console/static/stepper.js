// Steps through an order's transactions. The step is in the URL, so that it can be shared.

const explanations = () => [...document.querySelectorAll("[data-explains]")];
const chosen = () => Number(/^#step-(\d+)$/.exec(location.hash)?.[1] ?? 0);
const current = () => Math.min(Math.max(chosen(), 1), explanations().length);

/** Shows the current step, if this page has steps. Until one is chosen, the diagram is shown whole. */
export function showStep() {
  const all = explanations();
  if (all.length === 0) return;
  const step = current();
  all.forEach((explanation, i) => explanation.toggleAttribute("hidden", i + 1 !== step));
  for (const element of document.querySelectorAll("[data-step]")) {
    const number = Number(element.getAttribute("data-step"));
    element.classList.toggle("current", number === step);
    element.classList.toggle("later", chosen() > 0 && number > step);
  }
  document.getElementById("back")?.setAttribute("aria-disabled", String(step === 1));
  document.getElementById("forward")?.setAttribute("aria-disabled", String(step === all.length));
}

/** @param {number} step */
function goTo(step) {
  if (step < 1 || step > explanations().length) return;
  history.replaceState(null, "", `#step-${step}`);
  showStep();
}

document.addEventListener("click", (event) => {
  const control = /** @type {Element} */ (event.target).closest("[data-move], #diagram [data-step]");
  if (control) goTo(Number(control.getAttribute("data-step") ?? current() + Number(control.getAttribute("data-move"))));
});

document.addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move && !event.altKey && !event.metaKey) goTo(current() + move);
});

addEventListener("hashchange", showStep);
