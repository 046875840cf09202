// Sends the mapping editor's edits one at a time, in the order in which they were made.
// A reply may redraw controls whose edits are still waiting, so those are put back before their turn comes.
{
  const TYPING_PAUSE = 150;
  const editor = document.querySelector(".mapping");
  const waiting = [];
  let sending, timer, afterwards;

  const redrawn = (element) => document.getElementById(element.id) ?? element;

  // An edit that renumbers other controls names them in data-holds. They cannot be used until it is drawn.
  const hold = () => {
    const held = [sending, ...waiting].map((edit) => edit?.button?.dataset.holds ?? edit?.form.dataset.holds);
    for (const part of editor.querySelectorAll("#rows, .fields")) part.inert = held.some((one) => one && part.matches(one));
  };

  const putBack = (old) => {
    const control = redrawn(old);
    if (control === old) return;
    Object.assign(control, { value: old.value, checked: old.checked });
    if (typeof old.selectionStart === "number") control.setSelectionRange(old.selectionStart, old.selectionEnd);
  };

  const sendNext = () => {
    clearTimeout(timer);
    if (!sending && (sending = waiting.shift())) {
      const form = redrawn(sending.form);
      const values = new FormData(form);
      if (sending.button?.name) values.set(sending.button.name, sending.button.value);
      // The page's banner tells of a failure.
      htmx.ajax("POST", form.action, { source: editor, target: "#editor", swap: "outerHTML", values }).catch(() => {});
    }
    hold();
    if (!sending) {
      const go = afterwards;
      afterwards = null;
      go?.();
    }
  };

  editor.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.requestConfig.elt !== editor) return;
    const sent = sending;
    sending = null;
    const { status } = detail.xhr;
    if (!status || status >= 400) afterwards = null;
    if (!status || status >= 500) return waiting.unshift(sent); // it goes again before the next edit, or before saving
    waiting.forEach((edit) => edit.controls.forEach(putBack));
    timer = setTimeout(sendNext); // htmx has yet to let go of the request
  });

  editor.addEventListener("input", ({ target }) => {
    const form = target.form;
    if (!form?.matches("[data-edit]")) return;
    const last = waiting.at(-1);
    if (last?.form.id !== form.id || last.button) waiting.push({ form, controls: new Map() });
    for (const edit of waiting) edit.controls.delete(target.id);
    waiting.at(-1).controls.set(target.id, target);
    hold();
    clearTimeout(timer);
    timer = setTimeout(sendNext, TYPING_PAUSE);
  });

  // Whatever leaves the page waits for the edits.
  const waitForEdits = (event, go) => {
    if (!sending && !waiting.length) return;
    event.preventDefault();
    event.stopPropagation();
    afterwards = go;
    sendNext();
  };
  document.addEventListener("submit", (event) => {
    const { target: form, submitter: button } = event;
    if (!form.matches("[data-edit]")) return waitForEdits(event, () => redrawn(form).requestSubmit(button?.isConnected ? button : null));
    event.preventDefault();
    waiting.push({ form, button, controls: new Map() });
    sendNext();
  }, true);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) waitForEdits(event, () => location.assign(link.href));
  });
  addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
}
