// Uploads, and what ties the mapping editor's fields to its preview.
{
  document.addEventListener("change", (event) => {
    const form = event.target.closest("form[data-upload]");
    if (form && event.target.files.length) {
      form.querySelector(".uploading").hidden = false;
      form.requestSubmit();
    }
  });

  // A source that cannot be read is mended in its settings, which are otherwise folded away.
  document.addEventListener("htmx:afterSwap", () => {
    if (document.querySelector('[href="#settings"]')) document.getElementById("settings").closest("details").open = true;
  });

  // Beside each field: its value in the record on show, or what is wrong with it.
  const showNotes = () => {
    const notes = new Map(Object.entries(JSON.parse(document.querySelector("[data-notes]")?.dataset.notes ?? "{}")));
    for (const place of document.querySelectorAll("[data-path]")) {
      const { problem, value } = notes.get(place.dataset.path) ?? {};
      const note = place.querySelector(".note");
      note.textContent = problem ?? (place.matches("form") ? value : "") ?? "";
      note.hidden = !note.textContent;
      note.classList.toggle("problem", Boolean(problem));
    }
  };
  document.addEventListener("htmx:afterSwap", showNotes);

  const jumpTo = (path) => {
    const places = [...document.querySelectorAll("[data-path]")].reverse();
    const within = (place) => path.startsWith(`${place.dataset.path}.`) || path.startsWith(`${place.dataset.path}[`);
    const place = places.find((one) => one.dataset.path === path) ?? places.find(within);
    for (let group = place?.closest("details"); group; group = group.parentElement.closest("details")) group.open = true;
    place?.scrollIntoView({ block: "center" });
    [...(place?.querySelectorAll("select, input") ?? [])].find((control) => control.offsetParent)?.focus();
  };
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-jump]");
    if (button) jumpTo(button.dataset.jump);
  });
  const wanted = document.querySelector("[data-focus]")?.dataset.focus;
  if (wanted) jumpTo(wanted);
}
