// Shortcuts, and the reviewer's place in each list.
import { all, isLeaving } from "./shared.js";

function step(by) {
  const rows = all("a[data-row]");
  const at = rows.indexOf(document.activeElement);
  rows[at < 0 ? 0 : Math.min(Math.max(at + by, 0), rows.length - 1)]?.focus();
}

function press(key) {
  const target = all("[data-key]").find((it) => it.dataset.key.split(" ").includes(key));
  if (target?.matches("input")) target.focus();
  else if (target) target.click();
  else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key === "Escape") all(":popover-open").forEach((dialog) => dialog.hidePopover());
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const off = localStorage.getItem("shortcuts") === "off";
  if (off || modified || event.repeat || isLeaving() || all(":popover-open").length) return;
  if (press(event.key)) event.preventDefault();
});

const choice = document.getElementById("shortcuts-on");
choice.checked = localStorage.getItem("shortcuts") !== "off";
choice.addEventListener("change", () => localStorage.setItem("shortcuts", choice.checked ? "on" : "off"));

// The bar leads back to each list as it was left: its tab, filter, page and row.
const placeKey = (link) => `place ${link.dataset.key}`;

window.addEventListener("pagehide", () => {
  const [current] = all("#places [aria-current]");
  if (current) sessionStorage.setItem(placeKey(current), current.getAttribute("href"));
});

document.addEventListener("click", ({ target }) => {
  const link = target.closest("#places a:not([aria-current])");
  if (link) link.href = sessionStorage.getItem(placeKey(link)) ?? link.href;
});
