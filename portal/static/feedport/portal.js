// Small behaviours that any page can ask for with a data attribute.

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", (event) => {
  if (event.target.matches("select, [type=checkbox]")) event.target.closest("form[data-submit-on-change]")?.requestSubmit();
});

// <button data-copy="#id"> copies that element's text.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (button) {
    await navigator.clipboard.writeText(document.querySelector(button.dataset.copy).textContent);
    const label = [...button.childNodes];
    button.textContent = "Copied";
    setTimeout(() => button.replaceChildren(...label), 1500);
  }
  if (event.target.closest("[data-print]")) print();
});

for (const name of ["htmx:sendError", "htmx:responseError", "htmx:timeout"]) {
  document.addEventListener(name, () => (document.getElementById("request-failed").hidden = false));
}
document.addEventListener("htmx:afterSwap", () => (document.getElementById("request-failed").hidden = true));

// data-section lists the first parts of the paths that belong to an item of the menu.
const section = document.querySelector(".stepper") ? "onboard" : location.pathname.split("/")[1];
for (const item of document.querySelectorAll("[data-section]")) {
  if (item.dataset.section.split("|").includes(section)) item.setAttribute("aria-current", "true");
}

// The newest days are on the right.
htmx.onLoad((root) => {
  for (const strip of root.querySelectorAll("[data-scroll-to-end]")) strip.scrollLeft = strip.scrollWidth;
});

// A row of days is one stop for Tab, and the arrow keys move within the grid.
htmx.onLoad((root) => {
  for (const row of root.querySelectorAll(".grid tbody tr")) {
    [...row.querySelectorAll("a.cell")].slice(0, -1).forEach((cell) => (cell.tabIndex = -1));
  }
});
document.addEventListener("keydown", (event) => {
  const from = event.target.closest?.("td:has(> a.cell)");
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  if (!from || !step) return;
  const rows = from.closest("table").rows;
  let [row, column] = [from.parentElement.rowIndex, from.cellIndex];
  for (let cell; (cell = rows[(row += step[0])]?.cells[(column += step[1])]); ) {
    if (cell.querySelector("a.cell")) {
      cell.querySelector("a.cell").focus();
      return event.preventDefault();
    }
  }
});
