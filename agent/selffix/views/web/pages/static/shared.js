// What the other scripts share, and the guard against sending a form twice.
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];
export const isTyped = (field) => field.value !== field.defaultValue;
export const isLeaving = () => document.querySelector("form[aria-busy]") !== null;

// On the window, so that it comes after any listener that stops the form.
window.addEventListener("submit", (event) => {
  if (isLeaving()) event.preventDefault();
  if (!event.defaultPrevented) event.target.setAttribute("aria-busy", "true");
});

// The Back button may bring a page back just as it was left.
window.addEventListener("pageshow", ({ persisted }) => {
  if (persisted) all("[aria-busy]").forEach((form) => form.removeAttribute("aria-busy"));
});
