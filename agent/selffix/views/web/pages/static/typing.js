// Keeps typed text and choices in the browser until they have gone through, and numbers an editor's lines.
import { all, isLeaving, isTyped } from "./shared.js";

const KEPT_MS = 24 * 60 * 60 * 1000;
// An action is answered at its own address, so `location` may not name the page yet.
const here = new URL(document.body.dataset.live ?? "", location.href).pathname;
const wasRefused = document.querySelector("#refused > *") !== null;
const keyOf = (field) => `typed ${here} ${field.id}`;
const keptKeys = () => Object.keys(localStorage).filter((key) => key.startsWith("typed "));
const forget = (key) => localStorage.removeItem(key);
const isUnsent = (field) => isTyped(field) || (wasRefused && field.value !== "");
const FIELDS = "textarea, form[method=post] select";
const presetOf = (box) => (box.querySelector("[selected]") ?? box.options[0]).value;
const holdsText = (key) => "text" in JSON.parse(localStorage.getItem(key));

function keep(field) {
  const isBox = field.matches("select");
  if (isBox && wasRefused && field.value === presetOf(field)) return; // The server has put it back.
  if (isBox ? field.value === presetOf(field) : !isUnsent(field)) return forget(keyOf(field));
  const value = isBox ? { choice: field.value, preset: presetOf(field) } : { text: field.value };
  localStorage.setItem(keyOf(field), JSON.stringify({ page: here, id: field.id, ...value, time: Date.now() }));
}

// A link that presets another option, such as another skill's file, goes before what was chosen.
function choose({ id, choice, preset }) {
  const box = document.getElementById(id);
  const isOffered = box && [...box.options].some((option) => option.value === choice);
  if (isOffered && presetOf(box) === preset) box.value = choice;
}

function number(field) {
  if (!field.matches(".editor")) return;
  const lines = field.value.split("\n");
  field.previousElementSibling.textContent = lines.map((_, at) => at + 1).join("\n");
  field.rows = Math.max(lines.length + 2, 10);
}

function fill(field, text) {
  field.value = text;
  number(field);
  keep(field);
}

// `fate` is "back" in its field, or "gone" if the page no longer has that.
function tell(fate) {
  const notice = document.getElementById("unsent").content.firstElementChild.cloneNode(true);
  all(`[data-if]:not([data-if=${fate}])`, notice).forEach((part) => part.remove());
  return document.querySelector(".notices").appendChild(notice);
}

function restore(drafts) {
  const inPage = [];
  for (const draft of drafts) {
    const field = document.getElementById(draft.id);
    if (!field) {
      const shown = document.querySelector("#refused .quoted")?.textContent === draft.text;
      if (!shown) tell("gone").querySelector("blockquote").textContent = draft.text;
      forget(keyOf(draft));
    } else if (field.value !== draft.text) {
      fill(field, draft.text);
      if (!field.form.popover) inPage.push(field);
      else if (!wasRefused) field.form.showPopover();
    }
  }
  if (!inPage.length) return;
  const notice = tell("back");
  notice.querySelector("button").addEventListener("click", () => {
    inPage.forEach((field) => fill(field, field.defaultValue));
    notice.remove();
  });
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches(FIELDS)) return;
  number(target);
  keep(target);
});

document.addEventListener("click", ({ target }) => {
  const cancelled = target.closest("[popovertargetaction=hide]")?.form;
  if (cancelled) all(FIELDS, cancelled).map(keyOf).forEach(forget);
});

document.addEventListener("submit", (event) => {
  const fields = all(FIELDS, event.target);
  fields.forEach(keep);
  sessionStorage.setItem("sent", JSON.stringify(fields.map(keyOf)));
  if (event.target.id !== "sign-out") return;
  const agreed = !keptKeys().some(holdsText) || confirm("Sign out, and discard the text that you have not sent?");
  if (agreed) keptKeys().forEach(forget);
  else event.preventDefault();
});

window.addEventListener("beforeunload", (event) => {
  if (!isLeaving() && all("form:not([popover]) textarea").some(isUnsent)) event.preventDefault();
});

const sent = JSON.parse(sessionStorage.getItem("sent") ?? "[]");
sessionStorage.removeItem("sent");
if (document.querySelector("[data-done]")) sent.forEach(forget);
const drafts = [];
for (const key of keptKeys()) {
  const draft = JSON.parse(localStorage.getItem(key));
  if (Date.now() - draft.time > KEPT_MS) forget(key);
  else if (draft.page !== here || !document.body.dataset.live) continue;
  else if (holdsText(key)) drafts.push(draft);
  else choose(draft);
}
restore(drafts);
