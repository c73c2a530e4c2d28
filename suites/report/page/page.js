"use strict";

const form = /** @type {HTMLFormElement} */ (document.getElementById("filters"));
const role = /** @type {HTMLSelectElement} */ (form.elements.namedItem("role"));
const contract = /** @type {HTMLSelectElement} */ (form.elements.namedItem("contract"));
const words = /** @type {HTMLInputElement} */ (form.elements.namedItem("words"));

/** @type {(selector: string) => HTMLElement[]} */
const all = (selector) => Array.from(document.querySelectorAll(selector));

/** @type {(cell: HTMLElement) => boolean} */
const isChosen = (cell) => cell.dataset.role === role.value && cell.dataset.contract === contract.value;

/** @type {(card: HTMLElement) => boolean} */
function isInScope(card) {
  return card.dataset.rules.split(" ").some((id) => {
    const parts = id.split("/");
    return (!role.value || role.value === parts[0]) && (!contract.value || contract.value === parts[1]);
  });
}

function applyFilters() {
  const verdicts = new FormData(form).getAll("verdict");
  const wanted = words.value.toLowerCase().split(/\s+/);
  for (const card of all(".card")) {
    const text = (card.querySelector("summary").textContent + " " + card.querySelector(".facts").textContent).toLowerCase();
    const hasVerdict = verdicts.length === 0 || verdicts.includes(card.dataset.verdict);
    card.hidden = !(hasVerdict && isInScope(card) && wanted.every((word) => text.includes(word)));
  }
  for (const list of all(".list")) list.hidden = !list.querySelector(".card:not([hidden])");
  for (const cell of all(".cell")) cell.setAttribute("aria-pressed", String(isChosen(cell)));
  document.getElementById("nothing").hidden = all(".list").some((list) => !list.hidden);
}

// A link that ends in #RULE opens that rule.
function followLink() {
  const card = all(".card").find((card) => card.dataset.rules.split(" ").includes(location.hash.slice(1)));
  if (!card) return;
  form.reset();
  applyFilters();
  card.setAttribute("open", "");
  card.scrollIntoView();
}

/** @type {(event: Event) => void} */
function scrollToWhatMatters(event) {
  const opened = /** @type {HTMLElement} */ (event.target);
  for (const box of opened.querySelectorAll(".evidence > .scroll")) {
    const first = /** @type {HTMLElement?} */ (box.querySelector(".matters, .leaks"));
    if (first && box.scrollTop === 0 && first.offsetTop > box.clientHeight / 2) box.scrollTop = first.offsetTop - 60;
  }
}

for (const cell of all(".cell")) {
  cell.addEventListener("click", () => {
    [role.value, contract.value] = isChosen(cell) ? ["", ""] : [cell.dataset.role, cell.dataset.contract];
    applyFilters();
  });
}
form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
// The event comes before the fields are cleared.
form.addEventListener("reset", () => setTimeout(applyFilters));
document.addEventListener("toggle", scrollToWhatMatters, true);
addEventListener("hashchange", followLink);
form.hidden = all(".card").length === 0;
followLink();
