"use strict";
const form = document.getElementById("filters");
const lines = [...document.querySelectorAll("details")];

function filter() {
  const chosen = new FormData(form);
  const verdicts = chosen.getAll("verdict");
  const column = document.getElementById("column")?.value ?? "";
  const words = document.getElementById("search").value.toLowerCase().split(/\s+/);
  for (const line of lines) {
    for (const part of line.querySelectorAll("[data-column]")) {
      part.hidden = column !== "" && part.dataset.column !== column;
    }
    const chips = [...line.querySelectorAll(".chip:not([hidden])")];
    const text = line.textContent.toLowerCase();
    line.hidden =
      (chosen.has("notable") && !("notable" in line.dataset)) ||
      (verdicts.length > 0 && !chips.some((chip) => verdicts.includes(chip.dataset.verdict))) ||
      !words.every((word) => text.includes(word));
  }
  for (const section of document.querySelectorAll("section")) {
    section.hidden = !section.querySelector("details:not([hidden])");
  }
  const shown = lines.filter((line) => !line.hidden).length;
  document.getElementById("count").value = `${shown} of ${lines.length}`;
}

// A link to a vector's id opens its evidence.
function reveal() {
  const line = lines.find(({ id }) => `#${id}` === location.hash);
  if (line) line.open = true;
}

// A browser would break an option or an id at its hyphens.
for (const cell of document.querySelectorAll(".panel td")) {
  const pieces = cell.textContent.split(/(\s+)/).map((piece) => {
    if (!piece.includes("-") || piece.length > 36) return piece;
    return Object.assign(document.createElement("span"), { textContent: piece });
  });
  cell.replaceChildren(...pieces);
}

// Paper has every row and its evidence, whatever the filters say.
let folded = [];
addEventListener("beforeprint", () => {
  folded = lines.filter((line) => !line.open);
  for (const line of folded) line.open = true;
  for (const part of document.querySelectorAll("section, section [hidden]")) part.hidden = false;
});
addEventListener("afterprint", () => {
  for (const line of folded) line.open = false;
  filter();
});

form.hidden = false;
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", reveal);
filter();
reveal();
