// Note which statements of a skill run, through V8's debugger. Node loads this with --require.
//
// V8's coverage would not do: it counts whole blocks, also the part after a throw or an exit.
//
// SELFFIX_TRACE_NODE names the order: the skills' `root`, their `files` as the probe's input
// describes them, those that are `watched`, and the `output` for a list of calls. A script's run is
// one call. With `test`, the path of a test, each call that it makes of the skill is one more.
"use strict";
const { readFileSync, writeFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { relative } = require("node:path");
const { fileURLToPath } = require("node:url");
const { inspect } = require("node:util");

// A place is let go after so many passes in one call, so that a loop does not crawl.
const MOST_HITS = 3;
const MOST_CALLS = 100;
const MOST_ERRORS = 200;

if (!process.env.SELFFIX_TRACE_NODE) return; // A child that has inherited NODE_OPTIONS.
const order = JSON.parse(readFileSync(process.env.SELFFIX_TRACE_NODE, "utf8"));
delete process.env.SELFFIX_TRACE_NODE;
const named = process.execArgv.indexOf(__filename);
if (named > 0) process.execArgv.splice(named - 1, 2);

const session = new Session();
const paths = new Map(); // By script id.
const breakpoints = new Map(); // By their id.
const released = [];
const calls = [newCall()];
let errors = 0;

function post(method, parameters) {
  let answer; // A session in the same thread answers at once.
  session.post(method, parameters, (_, result) => (answer = result));
  return answer;
}

function newCall(entry) {
  return { ...entry, hits: new Map(), files: {}, errors: [] };
}

function pathOf(url) {
  return url.startsWith("file:") ? fileURLToPath(url) : url;
}

function skillFile(path) {
  const file = relative(order.root, path ?? "");
  return Object.hasOwn(order.files, file) ? file : null;
}

function placeOf({ location, functionName }) {
  const file = skillFile(paths.get(location.scriptId));
  return file && { file, line: location.lineNumber + 1, function: functionName };
}

// What the current call has done in a file. Statements go by their index.
function notesOn(file) {
  const { files } = calls.at(-1);
  return (files[file] ??= { begun: new Map(), thrown: new Map(), left: new Set(), raised: {} });
}

function statementsAt({ file, line }) {
  const layout = order.files[file];
  if (!layout.byLine) {
    layout.byLine = {};
    layout.statements.forEach((lines, index) =>
      lines.forEach((line) => (layout.byLine[line] ??= []).push(index)),
    );
  }
  return layout.byLine[line] ?? [];
}

function watch(location) {
  const set = post("Debugger.setBreakpoint", { location });
  if (set) breakpoints.set(set.breakpointId, location);
}

function onScript({ scriptId, url }) {
  paths.set(scriptId, pathOf(url));
  const file = skillFile(paths.get(scriptId));
  if (!order.watched.includes(file)) return;
  notesOn(file).loaded = true;
  let start = { scriptId, lineNumber: 0, columnNumber: 0 };
  for (;;) {
    // V8 lists a thousand at a time.
    const found = post("Debugger.getPossibleBreakpoints", { start })?.locations ?? [];
    found.forEach(watch);
    if (found.length < 1000) break;
    start = { ...found.at(-1), columnNumber: found.at(-1).columnNumber + 1 };
  }
}

function shown(value) {
  if (!value.objectId) return "value" in value ? inspect(value.value) : (value.description ?? "");
  const functionDeclaration = "function () { try { return JSON.stringify(this) } catch {} }";
  const json = post("Runtime.callFunctionOn", { objectId: value.objectId, functionDeclaration });
  return json?.result.value ?? value.description;
}

// Whether the test itself has called the code of this frame.
function isEntered(frames) {
  const outer = frames.slice(1).map((frame) => paths.get(frame.location.scriptId));
  return Boolean(order.test) && outer.includes(order.test) && !outer.some(skillFile);
}

function enter(frames, place) {
  const caller = frames.find((frame) => paths.get(frame.location.scriptId) === order.test);
  const site = `${caller.location.lineNumber}:${caller.location.columnNumber}:${place.function}`;
  const { site: last, ended } = calls.at(-1);
  if ((site === last && !ended) || calls.length > MOST_CALLS) return;
  const scope = frames[0].scopeChain.find((it) => it.type === "local");
  const own = scope && post("Runtime.getProperties", { objectId: scope.object.objectId });
  const given = (own?.result ?? []).filter((it) => it.value && it.value.type !== "undefined");
  const entry = {
    site,
    file: place.file,
    function: place.function || "<module>",
    given: given.map((it) => shown(it.value)).join(", "),
    test_lines: [caller.location.lineNumber + 1],
  };
  calls.push(newCall(entry));
  released.splice(0).forEach(watch);
}

function onBreakpoint(id, frames) {
  const place = placeOf(frames[0]);
  const location = breakpoints.get(id);
  if (!place || !location) return;
  const entered = isEntered(frames);
  if (entered) enter(frames, place);
  const call = calls.at(-1);
  const hits = (call.hits.get(id) ?? 0) + 1;
  call.hits.set(id, hits);
  if (hits === MOST_HITS) {
    post("Debugger.removeBreakpoint", { breakpointId: id });
    released.push(location);
  }
  const { begun, left } = notesOn(place.file);
  if (location.type === "return") {
    if (entered) Object.assign(call, { ended: true, result: shown(frames[0].returnValue ?? {}) });
    // Otherwise it is only the end of a function, or of the file.
    if (!order.files[place.file].returns.includes(place.line)) return;
    statementsAt(place).forEach((index) => left.add(index));
  }
  statementsAt(place).forEach((index) => begun.set(index, Math.max(begun.get(index) ?? 0, hits)));
}

function onError(value, frames) {
  if (++errors === MOST_ERRORS) post("Debugger.setPauseOnExceptions", { state: "uncaught" });
  const places = frames.map(placeOf).filter(Boolean);
  if (!places.length) return;
  const type = value.subtype === "error" ? value.className : "Uncaught";
  const words = value.subtype === "error" ? value.description : shown(value);
  const covers = ({ file, line }) =>
    order.files[file].handlers.find(([first, last]) => first <= line && line <= last);
  const catcher = places.find(covers);
  for (const place of places.slice(0, catcher ? places.indexOf(catcher) + 1 : undefined)) {
    const { raised, thrown } = notesOn(place.file);
    for (const index of statementsAt(place)) {
      raised[index] = type;
      thrown.set(index, (thrown.get(index) ?? 0) + 1);
    }
  }
  const call = calls.at(-1);
  call.ended ||= !catcher;
  call.errors.push({
    ...places[0],
    error_type: type,
    message: words.split("\n")[0].replace(/^\w+(?: \[\w+\])?: /, ""),
    by_test: paths.get(frames[0].location.scriptId) === order.test,
    ...(catcher ? { caught_in: catcher.file, handler: covers(catcher)[2] } : { escaped: true }),
  });
}

// The innermost line of a skill that has called `process.exit`, if one has.
function exitingPlace() {
  const stack = new Error().stack ?? "";
  const frames = stack.includes("process.exit") ? stack.matchAll(/at (?:.* \()?(.+):(\d+):\d+/g) : [];
  const places = [...frames].map(([, url, line]) => ({ file: skillFile(pathOf(url)), line: +line }));
  return places.find((place) => place.file);
}

function traceOf(file, { begun, thrown, left, raised, loaded }) {
  const { statements, holders, imports } = order.files[file];
  const linesOf = (indexes) => [...new Set([...indexes].flatMap((index) => statements[index]))];
  const ran = new Set(begun.keys());
  // The head of a function or a `try` has no place to stop at, and ran if its body did.
  for (const index of ran) if (holders[index] !== null) ran.add(holders[index]);
  const ends = (index) => !thrown.has(index) || begun.get(index) > thrown.get(index);
  const linked = loaded ? imports : [];
  const types = Object.entries(raised).flatMap(([index, type]) =>
    statements[index].map((line) => [line, type]),
  );
  return {
    ran: [...linked, ...linesOf(ran)],
    finished: [...linked, ...linesOf([...ran].filter(ends))],
    left: linesOf(left),
    raised: Object.fromEntries(types),
  };
}

function onExit() {
  const place = exitingPlace();
  if (place) statementsAt(place).forEach((index) => notesOn(place.file).left.add(index));
  session.disconnect();
  const noted = calls.map(({ hits, files, site, ended, ...call }) => {
    const traces = Object.entries(files).map(([file, notes]) => [file, traceOf(file, notes)]);
    const last = call.errors.at(-1) ?? place;
    for (const [file, trace] of traces) if (file === last?.file) trace.stopped_at = last.line;
    return { ...call, lines: Object.fromEntries(traces) };
  });
  writeFileSync(order.output, JSON.stringify(noted));
}

session.connect();
session.on("Debugger.scriptParsed", ({ params }) => onScript(params));
session.on("Debugger.paused", ({ params: { reason, data, callFrames, hitBreakpoints } }) => {
  if (reason === "exception" || reason === "promiseRejection") onError(data, callFrames);
  else hitBreakpoints?.forEach((id) => onBreakpoint(id, callFrames));
});
post("Debugger.enable");
post("Debugger.setPauseOnExceptions", { state: "all" });
process.on("exit", onExit);
