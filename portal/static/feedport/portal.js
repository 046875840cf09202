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

for (const link of document.querySelectorAll(".topbar a.nav-link")) {
  const isHere = link.pathname === "/" ? location.pathname === "/" : location.pathname.startsWith(link.pathname);
  if (isHere) link.setAttribute("aria-current", "page");
}

// The newest days are on the right.
for (const strip of document.querySelectorAll("[data-scroll-to-end]")) strip.scrollLeft = strip.scrollWidth;
