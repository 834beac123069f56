// Keeps a page up to date, and applies its filter in place. Every page works without scripts.
import { all, isLeaving, isTyped } from "./shared.js";

// A dialog that vanished would turn the rest of a sentence into shortcuts.
function isInUse(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return false;
  return node.matches(":popover-open") || all("textarea", node).some(isTyped);
}

const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;

// Changes only what differs, so that focus, selection, open folds and typed text stay.
function morph(old, fresh) {
  if (old.isEqualNode(fresh) || old.matches?.("textarea")) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const chosen = old.value;
  morphChildren(old, fresh);
  if (old.matches("select")) old.value = chosen;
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
  spare.filter((node) => !isInUse(node)).forEach((node) => node.remove());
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

const LOST = "The sidecar does not answer, so this page may be out of date. Trying again…";
let address = document.body.dataset.live;
let asked = null;

// A reload or the Back button then repeats no action and no notice.
function showAddress() {
  const shown = new URL(address + location.hash, location.href);
  shown.searchParams.delete("did");
  if (shown.href !== location.href || !history.state) history.replaceState({}, "", shown);
}

function take(page) {
  document.title = page.title;
  for (const part of all("[data-follows]")) morph(part, page.getElementById(part.id));
  // The reviewer may have signed in again, in another tab.
  const { value } = page.querySelector("[name=csrf]");
  all("[name=csrf]").forEach((field) => (field.value = value));
  address = page.body.dataset.live;
  showAddress();
}

async function update(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(15000) });
  if (response.status === 401 || response.redirected) return "You are signed out. Reload to sign in; what you typed is kept.";
  if (!response.ok) return `This page no longer updates: the sidecar answered ${response.status}.`;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (url === address && !isLeaving()) take(page);
  return "";
}

async function look() {
  if (asked === address || isLeaving() || document.hidden) return;
  const url = (asked = address);
  const problem = await update(url).catch(() => LOST);
  const line = document.getElementById("connection");
  if (!isLeaving() && line.textContent !== problem) line.textContent = problem;
  if (asked === url) asked = null;
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches(".filters select")) return;
  const chosen = [...new FormData(target.form)].filter(([, value]) => value);
  address = `${target.form.getAttribute("action")}?${new URLSearchParams(chosen)}`;
  showAddress();
  look();
});

if (address) {
  showAddress();
  setInterval(look, document.body.dataset.everyS * 1000);
  document.addEventListener("visibilitychange", look);
}
