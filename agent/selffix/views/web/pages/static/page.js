// Shortcuts and live updates. Every page works without this file.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
let leaving = false;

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
  if (off || modified || event.repeat || leaving || all(":popover-open").length) return;
  if (press(event.key)) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  if (leaving) return event.preventDefault();
  leaving = true;
  event.target.setAttribute("aria-busy", "true");
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".filters select")) target.form.requestSubmit();
  if (target.id === "shortcuts-on") localStorage.setItem("shortcuts", target.checked ? "on" : "off");
});

// The Back button may bring a page back just as it was left.
window.addEventListener("pageshow", () => {
  leaving = false;
  all("[aria-busy]").forEach((form) => form.removeAttribute("aria-busy"));
});

const isTyped = (field) => field.value !== field.defaultValue;
const holdsTyping = (node) => [...(node.querySelectorAll?.("textarea") ?? [])].some(isTyped);

window.addEventListener("beforeunload", (event) => {
  if (!leaving && all(".editor").some(isTyped)) event.preventDefault();
});

const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;

// Changes only what differs, so that focus, selection, open folds and typed text stay.
function morph(old, fresh) {
  if (old.isEqualNode(fresh) || old.matches?.("textarea, select")) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const spare = [...old.childNodes];
  const children = [...fresh.childNodes].map((wanted) => {
    const at = spare.findIndex((node) => alike(node, wanted));
    if (at < 0) return wanted;
    const [found] = spare.splice(at, 1);
    morph(found, wanted);
    return found;
  });
  spare.filter((node) => !holdsTyping(node)).forEach((node) => node.remove());
  // Moving a node drops its focus, so the others move around the one that has it.
  const pivot = children.findIndex((node) => node.contains(document.activeElement));
  children.forEach((node, at) => {
    const previous = children[at - 1];
    const inPlace = previous ? previous.nextSibling === node : old.firstChild === node;
    if (inPlace || at === pivot) return;
    if (previous) previous.after(node);
    else old.prepend(node);
  });
}

async function update(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(15000) });
  if (response.status === 401 || response.redirected) return "You are signed out. Reload to sign in.";
  if (!response.ok) return `This page no longer updates: the sidecar answered ${response.status}.`;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (leaving) return "";
  document.title = page.title;
  for (const id of ["places", "main"]) morph(document.getElementById(id), page.getElementById(id));
  return "";
}

function follow(url, everyMs) {
  const lost = "The sidecar does not answer, so this page may be out of date. Trying again…";
  const line = document.getElementById("connection");
  let busy = false;
  async function look() {
    if (busy || leaving || document.hidden) return;
    busy = true;
    const problem = await update(url).catch(() => lost);
    if (!leaving && line.textContent !== problem) line.textContent = problem;
    busy = false;
  }
  setInterval(look, everyMs);
  document.addEventListener("visibilitychange", look);
}

document.documentElement.classList.add("scripted");
document.addEventListener("DOMContentLoaded", () => {
  const { live, everyS } = document.body.dataset;
  document.getElementById("shortcuts-on").checked = localStorage.getItem("shortcuts") !== "off";
  if (!live) return;
  history.replaceState(null, "", live + location.hash); // A reload repeats no action or notice.
  follow(live, everyS * 1000);
});
