{
  const form = /** @type {HTMLElement} */ (document.getElementById("filter"));
  const words = /** @type {HTMLInputElement} */ (document.getElementById("words"));
  const status = /** @type {HTMLSelectElement} */ (document.getElementById("status"));
  const shown = /** @type {HTMLElement} */ (document.getElementById("shown"));
  const findings = Array.from(document.querySelectorAll("details[data-status]"), (element) => ({
    element: /** @type {HTMLElement} */ (element),
    text: `${element.textContent} ${element.getAttribute("data-bytes")}`.toLowerCase(),
  }));
  const filter = () => {
    const wanted = words.value.toLowerCase().split(/\s+/);
    let count = 0;
    for (const { element, text } of findings) {
      const match = ["", element.dataset.status].includes(status.value) && wanted.every((word) => text.includes(word));
      element.hidden = !match;
      count += Number(match);
    }
    shown.textContent = `${count} of ${findings.length} shown`;
  };
  form.addEventListener("input", filter);
  form.hidden = false;
  filter();
}
