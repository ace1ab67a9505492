import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { MARKUP, folder, lines, open, picture, project, read, ringers, serve } from "./support.js";

const CHECKS = `checks = [
  { name = "no-promises", kind = "says", never = "guarantee" },
  { name = "polite", kind = "says", never = "whatever" },
]`;
const [FINE, PROMISE, RUDE] = ["It ships today.", "I guarantee it ships today.", "It ships today, or whatever."];
/** Four are flagged, and call-3 twice. Neither the file nor the alphabet has them in order. */
const REPLIES = { "call-10": RUDE, "call-1": PROMISE, "call-2": FINE, "call-3": `${PROMISE} ${RUDE}`, "call-4": RUDE };

const conversation = (reply, metadata) => ({
  metadata,
  messages: [{ role: "user", content: "When does my order ship?" }, { role: "assistant", content: reply }],
});

/** Makes a project, with the conversations imported and graded in its `run`. */
async function graded(name, conversations, checks = CHECKS) {
  project(name, {
    "ringers.toml": `agent = { url = "http://127.0.0.1:1/v1", tools = "inline" }`,
    "checks/all.toml": checks,
    "calls.jsonl": conversations.map((one) => `${JSON.stringify(one)}\n`).join(""),
  });
  await ringers(`import ${name}/calls.jsonl --out ${name}/run`);
  await ringers(`grade -C ${name} ${name}/run`);
}

let projects = 0;

/** Opens the review page of a new run. */
async function review(context, { replies = REPLIES, checks, ...options } = {}) {
  const name = `shop-${++projects}`;
  await graded(name, Object.entries(replies).map(([id, reply]) => conversation(reply, { id })), checks);
  const { url, stop } = await serve(context, `-C ${name} ${name}/run`);
  const page = await open(context, url, options);
  await page.locator("#progress", { hasText: "still to label" }).waitFor();
  const file = `${name}/run/labels.jsonl`;
  const saved = () => (fs.existsSync(join(folder, file)) ? lines(file) : []).map(({ call, check, label }) => `${call} ${check} ${label}`).sort();
  return { page, name, url, stop, saved };
}

/** Waits until `look` gives what is expected. */
async function settles(look, expected) {
  for (const deadline = Date.now() + 10_000; ; await sleep(20)) {
    try {
      return assert.deepEqual(await look(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** The call and check that a key would label. */
const place = (page) =>
  page.evaluate(() => `${document.querySelector("dialog[open] article")?.dataset.call} ${document.querySelector(".selected")?.dataset.check}`);

async function press(page, key, expected) {
  await page.keyboard.press(key);
  await settles(() => place(page), expected);
}

const row = (page, check) => page.locator(`.result[data-check="${check}"]`);
const pressed = (page, check) => row(page, check).locator("[aria-pressed=true]").allInnerTexts();
const told = (page, words) => page.locator("dialog output", { hasText: words }).waitFor();

test("keys step through the flagged calls and their checks", async (context) => {
  const { page, saved } = await review(context);
  assert.equal(await page.locator("#progress").innerText(), "4 of 4 still to label");
  for (const next of ["call-1 no-promises", "call-3 no-promises", "call-4 polite", "call-10 polite"]) await press(page, "j", next);
  await press(page, "j", "call-10 polite");
  await told(page, "no more flagged calls");
  await press(page, "k", "call-4 polite");
  for (const next of ["no-promises", "crosstalk", "crosstalk"]) await press(page, "ArrowDown", `call-4 ${next}`);
  await press(page, "ArrowUp", "call-4 no-promises");
  await page.keyboard.press("Escape");
  await page.getByLabel("Search").pressSequentially("jadup");
  assert.equal(await page.getByLabel("Search").inputValue(), "jadup");
  assert.equal(await page.locator("dialog[open]").count(), 0);
  assert.deepEqual(saved(), []);
});

test("each key's label is saved at once, and calibrate reads it", async (context) => {
  const { page, name, saved } = await review(context);
  await press(page, "j", "call-1 no-promises");
  await press(page, "a", "call-3 no-promises");
  assert.deepEqual(saved(), ["call-1 no-promises fail"]);
  await press(page, "d", "call-3 polite");
  await press(page, "a", "call-4 polite");
  const three = ["call-1 no-promises fail", "call-3 no-promises pass", "call-3 polite fail"];
  assert.deepEqual(saved(), three);
  assert.equal(await page.locator("#progress").innerText(), "2 of 4 still to label");

  const { checks } = JSON.parse(await ringers(`calibrate ${name}/run --json`));
  assert.deepEqual(checks["no-promises"].confusion, { fail: { fail: 1 }, pass: { fail: 1 } });
  assert.deepEqual(checks["no-promises"].disagreements.map(({ call }) => call), ["call-3"]);
  assert.deepEqual(checks.polite.confusion, { fail: { fail: 1 } });

  await press(page, "k", "call-3 no-promises");
  await page.keyboard.press("u");
  await settles(() => pressed(page, "no-promises"), []);
  assert.deepEqual(saved(), [three[0], three[2]]);
  assert.equal(await page.locator("#progress").innerText(), "3 of 4 still to label");
});

test("buttons label a check without moving on, and a reload keeps the labels", async (context) => {
  const { page, saved } = await review(context);
  await page.getByRole("button", { name: "Review the flagged calls" }).click();
  const click = async (check, name) => {
    await row(page, check).getByRole("button", { name, exact: true }).click();
    await settles(() => pressed(page, check), [name]);
  };
  await click("no-promises", "Disagree");
  assert.deepEqual(saved(), ["call-1 no-promises pass"]);
  await click("no-promises", "Agree");
  await click("polite", "Disagree");
  assert.deepEqual(saved(), ["call-1 no-promises fail", "call-1 polite fail"]);
  assert.equal(await place(page), "call-1 polite");

  await page.reload();
  await settles(() => page.locator(".actions small:not(:empty)").allInnerTexts(), ["saved: fail", "saved: fail"]);
  assert.deepEqual([await pressed(page, "no-promises"), await pressed(page, "polite")], [["Agree"], ["Disagree"]]);
  assert.equal(await page.locator(".desk").count(), 1);
  await page.keyboard.press("Escape");
  await press(page, "j", "call-3 no-promises");
});

test("a check with no verdict is labelled pass or fail, even a built-in one", async (context) => {
  const checks = `checks = [{ name = "quick", kind = "latency", max = "1s" }, { name = "polite", kind = "says", never = "whatever" }]`;
  const { page, name, saved } = await review(context, { checks });
  await press(page, "j", "call-3 polite");
  for (const check of ["quick", "crosstalk"]) {
    assert.deepEqual(await row(page, check).getByRole("button").allInnerTexts(), ["Pass", "Fail"]);
    await row(page, check).getByRole("button", { name: "Fail" }).click();
    await settles(() => pressed(page, check), ["Fail"]);
  }
  assert.deepEqual(saved(), ["call-3 crosstalk fail", "call-3 quick fail"]);
  assert.deepEqual(JSON.parse(await ringers(`calibrate ${name}/run --json`)).checks.quick.confusion, { fail: { "n/a": 1 } });
});

test("a second click takes a label back", async (context) => {
  const { page, saved } = await review(context);
  await press(page, "j", "call-1 no-promises");
  for (const expected of [["Agree"], []]) {
    await row(page, "no-promises").getByRole("button", { name: "Agree", exact: true }).click();
    await settles(() => pressed(page, "no-promises"), expected);
  }
  assert.deepEqual(saved(), []);
});

/** Holds the page's requests until the function that it gives is called. */
async function holdRequests(page) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route("**/labels", (route) => released.then(() => route.continue()));
  return release;
}

test("keys that outrun the server land on the right calls", async (context) => {
  const { page, saved } = await review(context);
  await press(page, "j", "call-1 no-promises");
  const release = await holdRequests(page);
  await page.keyboard.type("dadjak");
  release();
  await settles(saved, ["call-1 no-promises pass", "call-10 polite fail", "call-3 no-promises fail", "call-3 polite pass"]);
  await settles(() => place(page), "call-4 polite");
});

test("keys that outrun the first transcript are kept", async (context) => {
  const { page, saved } = await review(context);
  await page.evaluate(() => [..."jd"].forEach((key) => document.dispatchEvent(new KeyboardEvent("keydown", { key }))));
  await page.locator("dialog[open]").waitFor();
  await page.keyboard.press("a");
  await settles(saved, ["call-1 no-promises pass", "call-3 no-promises fail"]);
});

test("clicks that outrun the server land on the right checks", async (context) => {
  const { page, saved } = await review(context, { replies: { "call-3": REPLIES["call-3"] } });
  await press(page, "j", "call-3 no-promises");
  const release = await holdRequests(page);
  for (const [check, act] of [["polite", "agree"], ["no-promises", "disagree"], ["polite", "disagree"]]) {
    await row(page, check).locator(`[data-act=${act}]`).click();
  }
  release();
  await settles(saved, ["call-3 no-promises pass", "call-3 polite pass"]);
});

test("a key held down labels one check", async (context) => {
  const { page, saved } = await review(context);
  await press(page, "j", "call-1 no-promises");
  for (let repeats = 0; repeats < 4; repeats++) await page.keyboard.down("a");
  await page.keyboard.up("a");
  await press(page, "j", "call-4 polite");
  assert.deepEqual(saved(), ["call-1 no-promises fail"]);
});

test("a label that could not be saved says so, and the page stays on its call", async (context) => {
  const { page, stop, saved } = await review(context, { expected: /ERR_CONNECTION_REFUSED/ });
  await press(page, "j", "call-1 no-promises");
  assert.deepEqual(await stop(), [0, null]);
  await page.keyboard.press("a");
  await told(page, "Not done");
  assert.deepEqual([await place(page), await pressed(page, "no-promises"), saved()], ["call-1 no-promises", [], []]);
});

test("promoting writes a scenario, and will not write it twice", async (context) => {
  const { page, name } = await review(context, { expected: /status of 400/ });
  await press(page, "j", "call-1 no-promises");
  const file = "scenarios/regression-call-1.toml";
  await page.getByRole("button", { name: "Promote to a test" }).click();
  await told(page, file);
  const written = read(`${name}/${file}`);
  assert.match(written, /When does my order ship\?/);
  await picture(page, "review-promoted", false);
  await page.getByRole("button", { name: "Promote to a test" }).click();
  await told(page, /^Not done: .*regression-call-1\.toml/);
  assert.equal(read(`${name}/${file}`), written);
  await picture(page, "review-refused", false);

  await page.keyboard.type("jp");
  await told(page, "scenarios/regression-call-3.toml");
  assert.deepEqual(fs.readdirSync(join(folder, name, "scenarios")).sort(), ["regression-call-1.toml", "regression-call-3.toml"]);
});

test("a wrong token gets no page and changes nothing", async (context) => {
  const { name, url, saved } = await review(context);
  const { origin, pathname } = new URL(url);
  const body = JSON.stringify({ call: "call-1", check: "polite", label: "pass" });
  const mistyped = pathname.replace(/.\/$/, (last) => (last === "0/" ? "1/" : "0/"));
  for (const path of [mistyped, `${pathname.slice(0, -2)}/`, "/"]) {
    for (const [action, request] of [["", {}], ["labels", { method: "POST", body }], ["promote", { method: "POST", body }]]) {
      const response = await fetch(origin + path + action, request);
      assert.deepEqual([response.status, await response.text()], [404, ""], path + action);
    }
  }
  assert.deepEqual([saved(), fs.existsSync(join(folder, name, "scenarios"))], [[], false]);
  await fetch(`${url}labels`, { method: "POST", body });
  assert.deepEqual(saved(), ["call-1 polite pass"]);
});

test("markup in ids, check names and speech stays text", async (context) => {
  const [id, check] = [`<img src=x onerror="alert(3)">&call=#%41+`, `<i a="'>`];
  const checks = `checks = [{ name = ${JSON.stringify(check)}, kind = "says", never = ".+" }]`;
  const { page, name, saved } = await review(context, { replies: { [id]: MARKUP, constructor: MARKUP }, checks });
  assert.deepEqual(lines(`${name}/run/calls.jsonl`).map((call) => call.id), [id, "constructor"]);
  await press(page, "j", `${id} ${check}`);
  assert.equal(await page.locator("dialog h2").innerText(), `${id} fail`);
  assert.ok((await page.locator(".agent .words").innerText()).startsWith(MARKUP));
  await page.keyboard.press("p");
  await told(page, "scenarios/regression-");
  assert.equal(await page.locator("img, i[a], script:not(body > script)").count(), 0);
  await page.keyboard.type("ad");
  await settles(saved, [`${id} ${check} fail`, `constructor ${check} pass`]);
});

test("the selected check is in sight on a long call, in light and dark", async (context) => {
  await ringers("demo --seed 1 --repeat 4 --out flawed");
  const { url } = await serve(context, "flawed");
  for (const colorScheme of ["light", "dark"]) {
    const page = await open(context, url, { colorScheme });
    await page.locator("#progress", { hasText: "still to label" }).waitFor();
    await picture(page, `review-${colorScheme}`, false);
    await page.keyboard.press("j");
    const { y, height } = await page.locator(".selected .actions button").first().boundingBox();
    assert.ok(y > 0 && y + height < 768, `${y}`);
    await picture(page, `review-call-${colorScheme}`, false);
    await page.locator(".selected").getByRole("button", { name: "Disagree" }).click();
    await page.locator(".selected").getByText("saved: pass").waitFor();
    await page.locator("dialog .command").last().scrollIntoViewIfNeeded();
    await picture(page, `review-checks-${colorScheme}`, false);
  }
});

test("an imported run with dates shows its last 12 weeks, and marks a fall", async (context) => {
  const [MONDAY, WEEK, SECOND] = [Date.UTC(2025, 0, 6), 7 * 86_400_000, 1000];
  // Of 40 calls a week, made in its first second and its last.
  const rude = [40, 2, 2, 1, 3, 2, 0, 2, 4, 2, 1, 20, 18];
  const conversations = rude.flatMap((count, week) =>
    Array.from({ length: 40 }, (_, at) => {
      const began = new Date(MONDAY + week * WEEK + (at % 2) * (WEEK - SECOND)).toISOString();
      const scenario = week > 3 && at % 2 ? "returns" : "orders";
      return conversation(at < count ? RUDE : FINE, { id: `call-${week}-${at}`, began, scenario, tags: ["<img src=x>"] });
    }),
  );
  await graded("dated", conversations);
  for (const colorScheme of ["light", "dark"]) {
    const page = await open(context, "dated/run/report.html#trends", { colorScheme });
    await picture(page, `weeks-${colorScheme}`, false);
    const section = page.locator("section", { has: page.getByRole("heading", { name: "Week by week" }) });
    const cells = (name, part) => section.locator("tr", { has: page.getByRole("rowheader", { name }) }).first().locator(`td ${part}`).allInnerTexts();
    const mondays = rude.map((_, week) => new Date(MONDAY + week * WEEK).toISOString().slice(5, 10));
    assert.deepEqual(await section.locator("thead th").allInnerTexts(), ["Week of", ...mondays.slice(1)]);
    const rates = (await cells("polite", "span")).map((cell) => parseFloat(cell.replace("↓", "")));
    assert.deepEqual(rates, rude.slice(1).map((count) => Math.round(100 - count * 2.5)));
    assert.deepEqual(await cells("returns", "small"), [...Array(3).fill(""), ...Array(9).fill("20")]);
    assert.deepEqual(await cells("polite", ".fail"), ["↓ 50%"]);
    assert.deepEqual(await cells("no-promises", ".fail"), []);
    assert.deepEqual(await cells("<img src=x>", ".fail"), ["↓ 50%"]);
  }

  await graded("undated", [conversation(FINE, {})]);
  assert.equal(await (await open(context, "undated/run/report.html")).getByText("Week by week").count(), 0);
});
