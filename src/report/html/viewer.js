// The grid, the list of calls and the transcript viewer. Whatever was said goes in as text nodes only.

/**
 * @typedef {{type: string, at_ms: ?number, text?: ?string, name?: string, args?: unknown, result?: unknown,
 *   access?: string, tier?: string, ok?: ?boolean, injected?: boolean, twist?: number, interrupted?: boolean,
 *   first_ms?: ?number, total_ms?: ?number, sound?: {raw_ms: ?number, stop_ms?: number, unheard_ms?: number}}} CallEvent
 * @typedef {{answer: ?string, reasoning: string, quotes: string[]}} Vote
 * @typedef {{name: string, result: string, reason: string, event?: number, draft?: boolean,
 *   judge?: {questions: {about: string, votes: Vote[]}[]}}} Check
 * @typedef {{id: string, scenario: string, persona: ?string, goal: ?string, end: string, caller: {name: string, phone: string},
 *   history?: CallEvent[], events: CallEvent[], faults: {whose: string, message: string}[]}} Call
 * @typedef {{key: string, line: number, cause: ?string, again: ?string, promote: string, has_audio: boolean, call: Call,
 *   grade: {verdict: string, checks: Check[]}}} Entry
 * @typedef {{verdicts: string, lines: Record<string, number>}} Row
 */

const VERDICTS = ["fail", "error", "invalid", "ungraded", "pass"];
const ROWS_AT_A_TIME = 20;
/** With more calls than this, a scenario's cells are drawn and are not elements. */
const MOST_ELEMENT_CELLS = 400;

/** @type {{grid: Row[], calls: Entry[]}} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const byKey = new Map(data.calls.map((entry) => [entry.key, entry]));
const byLine = new Map(data.calls.map((entry) => [entry.line, entry]));
const viewer = /** @type {HTMLDialogElement} */ (document.getElementById("viewer"));
const inOrder = new Intl.Collator(undefined, { numeric: true }).compare;
const listable = data.calls
  .filter((entry) => !entry.key.startsWith("base:") || !byKey.has(`new:${entry.call.id}`))
  .sort((a, b) => VERDICTS.indexOf(a.grade.verdict) - VERDICTS.indexOf(b.grade.verdict) || inOrder(a.key, b.key));
let listed = listable;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string | null | undefined | false)[]} children
 */
function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} label */
const pill = (label, tone = label) => make("span", { class: `pill ${tone.replace("/", "-")}` }, label);
/** @param {number} ms */
const duration = (ms) => (ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(2)} s`);
/** @param {string} letter */
const verdictOf = (letter) => VERDICTS.find((verdict) => verdict[0] === letter) ?? "ungraded";

/** @param {Entry} entry @param {Entry | null} [beside] In a comparison, by default the base run's call. */
function address(entry, beside = entry.key === `new:${entry.call.id}` ? byKey.get(`base:${entry.call.id}`) : null) {
  return `#${new URLSearchParams({ call: entry.key, ...(beside && { beside: beside.key }) })}`;
}

/** @param {HTMLElement} holder @param {Row} row */
function fillWithCells(holder, { verdicts, lines }) {
  const cells = [...verdicts].map((letter, at) => {
    const [entry, verdict] = [byLine.get(lines[at] ?? -1), verdictOf(letter)];
    const title = entry ? `${entry.call.id}: ${verdict}` : `${verdict}; its transcript is not on this page`;
    const look = { class: `cell ${verdict}`, title };
    return entry ? make("a", { ...look, href: address(entry), tabindex: "-1", "aria-label": title }) : make("span", look);
  });
  holder.replaceChildren(make("div", {}, ...cells));
  holder.querySelector("a")?.setAttribute("tabindex", "0");
}

/** @param {HTMLElement} holder @param {Row} row @param {number} width */
function drawCells(holder, { verdicts, lines }, width) {
  const size = Math.max(1, Math.min(8, Math.floor(Math.sqrt((width * 64) / verdicts.length))));
  const columns = Math.floor(width / size);
  const canvas = make("canvas", { role: "img", "aria-label": `${verdicts.length} calls; the list below has a sample` });
  [canvas.width, canvas.height] = [columns * size, Math.ceil(verdicts.length / columns) * size];
  const pen = canvas.getContext("2d");
  for (const verdict of VERDICTS.filter((name) => verdicts.includes(name[0] ?? ""))) {
    const swatch = holder.appendChild(make("span", { class: verdict, style: "color: var(--tone)" }));
    if (!pen) return;
    [pen.fillStyle, pen.globalAlpha] = [getComputedStyle(swatch).color, verdict === "pass" ? 0.42 : 1];
    const side = size > 2 ? size - 1 : size;
    for (let at = 0; at < verdicts.length; at++) {
      if (verdicts[at] === verdict[0]) pen.fillRect((at % columns) * size, Math.floor(at / columns) * size, side, side);
    }
  }
  canvas.addEventListener("click", ({ offsetX, offsetY }) => {
    const entry = byLine.get(lines[Math.floor(offsetY / size) * columns + Math.floor(offsetX / size)] ?? -1);
    if (entry) location.hash = address(entry);
    else show([]);
  });
  holder.replaceChildren(canvas);
}

function layOutGrid() {
  const holders = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".trials")]);
  const width = Math.max(200, (holders[0]?.clientWidth ?? 0) - 16);
  holders.forEach((holder, at) => {
    const row = data.grid[at] ?? { verdicts: "", lines: {} };
    if (row.verdicts.length > MOST_ELEMENT_CELLS) drawCells(holder, row, width);
    else fillWithCells(holder, row);
  });
}

/** @param {KeyboardEvent} event */
function moveInGrid(event) {
  const cell = event.target instanceof HTMLElement && event.target.closest(".trials a");
  if (!cell) return;
  const rows = [...document.querySelectorAll(".trials div")].map((row) => [...row.querySelectorAll("a")]);
  const row = rows.findIndex((cells) => cells.some((other) => other === cell));
  const column = rows[row]?.findIndex((other) => other === cell) ?? 0;
  const moves = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  const [down = 0, across = 0] = moves[/** @type {keyof typeof moves} */ (event.key)] ?? [];
  const cells = rows[row + down] ?? [];
  if (down === 0 && across === 0) return;
  event.preventDefault();
  cells[Math.min(column + across, cells.length - 1)]?.focus();
}

/** @param {HTMLElement} holder */
function layOutBrowser(holder) {
  const words = new Map(listable.map((entry) => [entry, ""]));
  /** @param {Entry} entry */
  const wordsOf = (entry) => {
    const { call, grade } = entry;
    const events = call.events.map(({ text, name, args, result }) => text ?? JSON.stringify([name, args, result]));
    const failed = grade.checks.filter((check) => check.result === "fail").map((check) => `${check.name} ${check.reason}`);
    if (!words.get(entry)) words.set(entry, [call.id, call.caller.name, entry.cause, ...events, ...failed].join("\n").toLowerCase());
    return words.get(entry) ?? "";
  };
  /** @type {[string, (entry: Entry) => ?string][]} */
  const facets = [
    ["verdict", (entry) => entry.grade.verdict],
    ["scenario", (entry) => entry.call.scenario],
    ["persona", (entry) => entry.call.persona],
    ["cause", (entry) => entry.cause],
  ];
  const menus = facets.map(([name, read]) => {
    const values = [...new Set(listable.map(read))].filter((value) => value !== null).sort(inOrder);
    const options = values.map((value) => make("option", { value }, value));
    return { read, menu: make("select", { "aria-label": name }, make("option", { value: "" }, `Any ${name}`), ...options) };
  });
  const search = make("input", { type: "search", placeholder: "Search words, tools and reasons", "aria-label": "Search" });
  const [count, body, more] = [make("span", { class: "quiet", role: "status" }), make("tbody", {}), make("button", {}, "Show more")];
  const extend = () => {
    for (const entry of listed.slice(body.rows.length, body.rows.length * 2 + ROWS_AT_A_TIME)) {
      const { id, persona, end, events } = entry.call;
      const turns = `${events.filter((event) => event.type === "agent").length}`;
      const cells = [make("a", { href: address(entry) }, id), pill(entry.grade.verdict), entry.cause, persona, turns, end.replaceAll("_", " ")];
      body.append(make("tr", {}, ...cells.map((cell) => make("td", {}, cell))));
    }
    more.hidden = body.rows.length >= listed.length;
  };
  const filter = () => {
    const sought = search.value.trim().toLowerCase();
    const fits = (/** @type {Entry} */ entry) => menus.every(({ read, menu }) => !menu.value || read(entry) === menu.value);
    listed = listable.filter((entry) => fits(entry) && (!sought || wordsOf(entry).includes(sought)));
    count.textContent = `${listed.length} of ${listable.length}`;
    body.replaceChildren();
    extend();
  };
  const titles = ["Call", "Verdict", "Cause", "Persona", "Turns", "Ending"].map((title) => make("th", {}, title));
  const filters = make("div", { class: "filters" }, search, ...menus.map(({ menu }) => menu), count);
  holder.append(filters, make("table", {}, make("thead", {}, make("tr", {}, ...titles)), body), more);
  filters.addEventListener("input", filter);
  more.addEventListener("click", extend);
  filter();
}

/** @param {CallEvent} event @param {number} longest @param {Check[]} failed @param {string} look */
function eventView(event, longest, failed, look) {
  const body = make("div", { class: "words" });
  if (event.type === "tool") {
    const isBlocked = event.access === "write" && event.tier !== "observed";
    const notes = [isBlocked ? "write blocked" : event.access, event.tier, event.injected && "injected fault"];
    body.append(make("b", {}, event.name), " ", pill(notes.filter(Boolean).join(" · "), event.ok === false ? "error" : ""));
    body.append(make("code", {}, JSON.stringify(event.args)), make("code", {}, `→ ${JSON.stringify(event.result)}`));
  } else {
    body.append(event.text || make("i", {}, event.sound ? "(speaks)" : "(says nothing)"));
    if (event.sound) body.append(" ", pill(event.sound.unheard_ms === undefined ? "recognised" : "not recognised", ""));
    if (event.sound?.stop_ms !== undefined) body.append(" ", pill(`stopped in ${duration(event.sound.stop_ms)}`, ""));
    if (event.twist || event.interrupted) body.append(" ", pill(event.twist ? "twist" : "interrupted", ""));
  }
  if (typeof event.first_ms === "number") {
    const total = event.total_ms ?? event.first_ms;
    const style = `width: ${(total / longest) * 45}%; --first: ${(event.first_ms / (total || 1)) * 100}%`;
    const [first, raw] = [duration(event.first_ms), event.sound?.raw_ms && duration(event.sound.raw_ms)];
    const untilSound = raw === first ? `${raw} mouth to ear` : `${raw} mouth to ear, ${first} without tools`;
    const label = `${raw ? untilSound : `${first} to first words`}, ${duration(total)} in all`;
    body.append(make("div", { class: "timing" }, make("i", { style }), make("small", {}, label)));
  }
  body.append(...failed.map((check) => make("span", { class: "flag" }, make("b", {}, `✕ ${check.name}: `), check.reason)));
  return make("div", { class: `event ${event.type} ${look} ${failed.length ? "flagged" : ""}`, "data-at": `${event.at_ms ?? 0}` }, make("span", {}, event.type), body);
}

/** @param {Check} check */
function checkView({ name, result, reason, draft, judge }) {
  const votes = (judge?.questions ?? []).flatMap(({ about, votes }) =>
    votes.map(({ answer, reasoning, quotes }) =>
      make("small", {}, make("b", {}, `${about}: ${answer ?? "no answer"}. `), reasoning, ...quotes.map((quote) => make("i", {}, ` “${quote}”`))),
    ),
  );
  const working = votes.length > 0 && make("details", result === "pass" ? {} : { open: "" }, make("summary", {}, "The judge's reasoning"), ...votes);
  return make("div", { class: "result", "data-check": name, "data-result": result }, pill(result), make("div", {}, draft ? `${name} (draft)` : name, make("small", {}, reason), working));
}

/** A click on a speaker's name plays the call from there. @param {string} id */
function player(id) {
  const audio = make("audio", { controls: "", preload: "metadata", src: `audio/${encodeURIComponent(id)}.wav` });
  queueMicrotask(() =>
    audio.parentElement?.addEventListener("click", ({ target }) => {
      if (!(target instanceof HTMLElement && target.matches(".event > span"))) return;
      audio.currentTime = Number(target.parentElement?.dataset.at) / 1000;
      void audio.play();
    }),
  );
  return audio;
}

/** The index of the event at which `call` leaves the other's path. @param {Call} call @param {Call} other */
function partingIn(call, other) {
  const steps = (/** @type {Call} */ { events }) => events.filter((event) => event.type === "tool");
  const [own, theirs] = [steps(call), steps(other)];
  const differing = own.find((step, at) => step.name !== theirs[at]?.name || step.ok !== theirs[at]?.ok);
  if (differing) return call.events.indexOf(differing);
  return own.length < theirs.length || call.end !== other.end ? call.events.length - 1 : -1;
}

/** @param {Entry} entry @param {Entry[]} all */
function transcriptView(entry, all) {
  const { call, grade } = entry;
  const other = all.find((one) => one !== entry);
  const longest = Math.max(1e-3, ...all.flatMap((one) => one.call.events.map((event) => event.total_ms ?? event.first_ms ?? 0)));
  const failedAt = (/** @type {number} */ at) => grade.checks.filter((check) => check.result === "fail" && check.event === at);
  const parting = other ? partingIn(call, other.call) : -1;
  const gravity = (/** @type {Check} */ check) => ["fail", "error", "pass"].indexOf(check.result) >>> 0;
  return make(
    "article",
    { "data-call": call.id },
    make("h2", {}, entry.key.replace(/^(base|new):/, "$1: "), " ", pill(grade.verdict)),
    make("small", {}, [call.caller.name, call.caller.phone, call.persona, call.goal].filter(Boolean).join(" · ")),
    entry.has_audio && player(call.id),
    ...(call.history ?? []).map((event) => eventView(event, longest, [], "past")),
    ...call.events.map((event, at) => eventView(event, longest, failedAt(at), at === parting ? "parts" : "")),
    make("p", { class: "quiet" }, `Ended: ${call.end.replaceAll("_", " ")}`),
    ...call.faults.map((fault) => make("p", { class: "notice" }, `Fault of the ${fault.whose}: ${fault.message}`)),
    make("h3", {}, "Checks"),
    ...[...grade.checks].sort((a, b) => gravity(a) - gravity(b)).map(checkView),
    entry.again && make("h3", {}, "Place it again"),
    entry.again && make("code", { class: "command" }, entry.again),
    make("h3", {}, "Make it a regression test"),
    make("code", { class: "command" }, entry.promote),
  );
}

/** @param {Entry[]} entries */
function show(entries) {
  const [entry, beside] = entries;
  /** @type {[string, string][]} */
  const links = [];
  if (entry) {
    const [before, after] = [-1, 1].map((step) => listed[listed.indexOf(entry) + step]);
    const passes = entry.grade.verdict === "pass";
    const opposites = data.calls.filter((one) => one.call.scenario === entry.call.scenario && one.grade.verdict === (passes ? "fail" : "pass"));
    const opposite = opposites.find((one) => one.call.persona === entry.call.persona) ?? opposites[0];
    if (before) links.push(["← Previous", address(before)]);
    if (after) links.push(["Next →", address(after)]);
    if (beside) links.push(["Show it alone", address(entry, null)]);
    else if (opposite) links.push([`Put a ${passes ? "failing" : "passing"} call beside it`, address(entry, opposite)]);
  }
  const close = make("button", {}, "Close");
  close.addEventListener("click", () => viewer.close());
  const absent = make("p", {}, "That transcript is not on this page. ", document.getElementById("sample")?.textContent);
  viewer.className = beside ? "wide" : "";
  viewer.replaceChildren(
    make("div", { class: "tools" }, ...links.map(([label, href]) => make("a", { href }, label)), close),
    entry ? make("div", { class: "columns" }, ...entries.map((one) => transcriptView(one, entries))) : absent,
  );
  if (!viewer.open) viewer.showModal();
  viewer.scrollTop = 0;
  close.focus();
  viewer.dispatchEvent(new Event("shown"));
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  if (!asked.has("call")) return viewer.close();
  const [entry, beside] = ["call", "beside"].map((name) => byKey.get(asked.get(name) ?? ""));
  show(entry ? [entry, ...(beside ? [beside] : [])] : []);
}

viewer.addEventListener("close", () => {
  viewer.querySelectorAll("audio").forEach((audio) => audio.pause());
  if (location.hash.startsWith("#call=")) history.pushState(null, "", location.pathname + location.search);
});
viewer.addEventListener("keydown", ({ key, target }) => {
  if (target instanceof HTMLAudioElement) return;
  const arrow = { ArrowLeft: "←", ArrowRight: "→" }[key];
  if (arrow) [...viewer.querySelectorAll("a")].find((link) => link.text.includes(arrow))?.click();
});
document.addEventListener("keydown", moveInGrid);
addEventListener("hashchange", followAddress);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", layOutGrid);
const browser = document.getElementById("browser");
if (browser) layOutBrowser(browser);
layOutGrid();
followAddress();
