// The actions of `ringers review`, laid over the report's transcript viewer.

/**
 * @typedef {{name: string, result: string}} Check
 * @typedef {{call: {id: string}, grade: {verdict: string, checks: Check[]}}} Entry
 * @typedef {Record<string, Record<string, string>>} Labels By call, and then by check.
 */

const viewer = /** @type {HTMLDialogElement} */ (document.getElementById("viewer"));
/** @type {Entry[]} */
const entries = JSON.parse(document.getElementById("data")?.textContent ?? "").calls;
const byId = new Map(entries.map((entry) => [entry.call.id, entry]));
const inOrder = new Intl.Collator(undefined, { numeric: true }).compare;
const isFlag = (/** @type {{result?: string}} */ { result }) => result === "fail" || result === "error";
const flagged = entries
  .filter(({ grade }) => grade.verdict === "fail" || grade.checks.some(isFlag))
  .sort((a, b) => inOrder(a.call.id, b.call.id));
/** @type {Labels} */
let labels = {};
/** Actions wait their turn, so that quick keys land on the call that is then shown. */
let queue = Promise.resolve();

const copyOf = (/** @type {string} */ id) => /** @type {HTMLTemplateElement} */ (document.getElementById(id)).content.cloneNode(true);
const shown = () => viewer.querySelector("article")?.dataset.call ?? "";
const rows = () => /** @type {HTMLElement[]} */ ([...viewer.querySelectorAll("article:first-child .result")]);
const selected = () => rows().find((row) => row.classList.contains("selected"));
/** @param {string} call @param {string} [check] */
const labelOf = (call, check = "") => (Object.hasOwn(labels, call) && Object.hasOwn(labels[call] ?? {}, check) ? labels[call]?.[check] : undefined);
const isOpen = (/** @type {Entry} */ { call, grade }) => grade.checks.some((check) => isFlag(check) && !labelOf(call.id, check.name));
const isDecided = (/** @type {HTMLElement} */ { dataset }) => dataset.result === "pass" || dataset.result === "fail";

/** @param {string} path @param {object} body */
async function ask(path, body) {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body) });
  const reply = await response.json();
  if (reply.error) throw new Error(reply.error);
  return reply;
}

/** @param {string} text */
function tell(text, tone = "") {
  const output = viewer.querySelector("output") ?? document.getElementById("progress");
  if (output) Object.assign(output, { textContent: text, className: tone });
}

/** @param {HTMLElement | undefined} row */
function select(row) {
  if (!row) return;
  for (const other of rows()) other.classList.toggle("selected", other === row);
  row.scrollIntoView({ block: "nearest" });
}

function redraw() {
  for (const row of rows()) {
    const label = labelOf(shown(), row.dataset.check);
    const [agree, disagree, status] = row.querySelectorAll(".actions > *");
    agree?.setAttribute("aria-pressed", `${label === labelFor(row, true)}`);
    disagree?.setAttribute("aria-pressed", `${label === labelFor(row, false)}`);
    if (status) status.textContent = label ? `saved: ${label}` : "";
  }
  const progress = document.getElementById("progress");
  if (progress) progress.textContent = `${flagged.filter(isOpen).length} of ${flagged.length} still to label`;
}

/** A check that gave no verdict is labelled pass or fail outright. @param {HTMLElement} row @param {boolean} agrees */
function labelFor(row, agrees) {
  return agrees === (row.dataset.result !== "fail") ? "pass" : "fail";
}

/** Resolves once it is shown. @param {Entry | undefined} entry */
async function open(entry) {
  if (!entry) return tell("There are no more flagged calls that way.");
  if (viewer.open && entry.call.id === shown()) return;
  location.hash = `${new URLSearchParams({ call: entry.call.id })}`;
  await new Promise((resolve) => viewer.addEventListener("shown", resolve, { once: true }));
}

/** @param {number} step */
function neighbour(step) {
  const ahead = flagged.filter(({ call }) => inOrder(call.id, shown()) * step > 0);
  return ahead.at(step > 0 ? 0 : -1);
}

/** @param {boolean | null} agrees Null takes the label back. @param {boolean} movesOn */
async function label(agrees, movesOn, row = selected()) {
  const call = row?.closest("article")?.dataset.call;
  if (!row || call === undefined) return;
  labels = (await ask("labels", { call, check: row.dataset.check, label: agrees === null ? null : labelFor(row, agrees) })).labels;
  redraw();
  if (!movesOn || !viewer.open || call !== shown()) return;
  const next = rows().find((other) => isFlag(other.dataset) && !labelOf(call, other.dataset.check));
  if (next) select(next);
  else await open(neighbour(1));
}

/** @param {number} step */
const move = (step) => select(rows()[rows().findIndex((row) => row === selected()) + step]);
const promote = async () => tell((await ask("promote", { call: shown() })).message);
const start = () => open(flagged.find(isOpen) ?? flagged[0]);

/** @param {() => unknown} action */
function enqueue(action) {
  queue = queue.then(action).then(
    () => {},
    (/** @type {Error} */ error) => tell(`Not done: ${error.message}`, "fail"),
  );
}

function decorate() {
  if (!byId.has(shown())) return;
  viewer.querySelector(".tools")?.append(copyOf("desk"));
  for (const row of rows()) {
    row.append(copyOf("actions"));
    if (!isDecided(row)) row.querySelectorAll("button").forEach((button, at) => (button.textContent = at ? "Fail" : "Pass"));
  }
  const open = rows().find((row) => isFlag(row.dataset) && !labelOf(shown(), row.dataset.check));
  (open ?? rows()[0])?.classList.add("selected");
  redraw();
}

/** @type {Record<string, () => unknown>} */
const KEYS = {
  j: () => (viewer.open ? open(neighbour(1)) : start()),
  k: () => open(neighbour(-1)),
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  a: () => label(true, true),
  d: () => label(false, true),
  u: () => label(null, false),
  p: promote,
};

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key];
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  const isPlaying = event.target instanceof HTMLAudioElement && event.key.startsWith("Arrow");
  if (!action || isTyping || isPlaying || event.ctrlKey || event.metaKey || event.altKey) return;
  if (viewer.open) event.preventDefault();
  // A key held down would label calls that nobody has read.
  if (!event.repeat || !"adp".includes(event.key)) enqueue(() => (viewer.open || event.key === "j") && action());
});
viewer.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  const { act } = target.dataset;
  const row = rows().find((row) => row.contains(target));
  select(row);
  // A second click takes the label back.
  const agrees = target.getAttribute("aria-pressed") === "true" ? null : act === "agree";
  if (act) enqueue(act === "promote" ? promote : () => label(agrees, false, row));
});
viewer.addEventListener("shown", decorate);
document.getElementById("start")?.addEventListener("click", () => enqueue(start));
enqueue(async () => {
  labels = (await ask("labels", {})).labels;
  if (viewer.open && !viewer.querySelector(".desk")) decorate();
  redraw();
});
