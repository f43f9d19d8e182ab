// The choice lives in the address, so that a link or a reload shows the same view.
const keys = ["metric", "noise"];
const choice = new URLSearchParams(location.search);

function show() {
  const chosen = key => document.querySelector(`[data-${key}="${Number(choice.get(key))}"]`)?.dataset[key] ?? "0";
  for (const section of document.querySelectorAll("main section")) {
    section.hidden = keys.some(key => key in section.dataset && section.dataset[key] !== chosen(key));
  }
  for (const button of document.querySelectorAll("nav button")) {
    button.setAttribute("aria-pressed", button.value === chosen(button.name));
  }
}

for (const button of document.querySelectorAll("nav button")) {
  button.closest("nav").hidden = false;
  button.addEventListener("click", () => {
    choice.set(button.name, button.value);
    show();
    const heading = document.getElementById("by-metric");
    const results = document.querySelector("[data-metric]:not([hidden])").getBoundingClientRect();
    if (button.name === "metric" && (results.top > innerHeight / 2 || results.bottom < 0)) heading.scrollIntoView();
    history.replaceState(null, "", `?${choice}`);
  });
}
document.documentElement.style.scrollPaddingTop = `${document.querySelector("nav").offsetHeight + 12}px`;
show();
