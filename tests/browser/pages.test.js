import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { MARKUP, folder, lines, model, open, picture, project, read, ringers } from "./support.js";

before(() => ringers("demo --seed 1 --repeat 20 --out flawed"));

test("the answer is on the first screen, in light and dark", async (context) => {
  const backgrounds = new Set();
  for (const colorScheme of ["light", "dark"]) {
    const page = await open(context, "flawed/report.html", { colorScheme });
    for (const words of ["The gate fails", "Pass rate", "p95 to first words", "Writes blocked", "Top causes"]) {
      assert.ok((await page.getByText(words).first().boundingBox()).y < 700, words);
    }
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    await picture(page, `run-${colorScheme}`);
    await page.setViewportSize({ width: 1240, height: 1170 });
    await picture(page, `first-screens-${colorScheme}`, false);
  }
  assert.equal(backgrounds.size, 2);
});

test("the grid has a cell for each call, and opens one by keyboard", async (context) => {
  const page = await open(context, "flawed/report.html");
  assert.equal(await page.locator(".trials a.cell").count(), lines("flawed/calls.jsonl").length);
  assert.equal(await page.locator(".trials a.fail").count(), JSON.parse(read("flawed/summary.json")).verdicts.fail);
  const second = await page.locator(".trials").nth(1).getAttribute("data-scenario");
  await page.locator(".trials a").first().focus();
  for (const key of ["ArrowRight", "ArrowRight", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await page.locator("dialog h2", { hasText: `${second}-2` }).waitFor();
  await page.keyboard.press("ArrowRight");
  await page.locator("dialog h2", { hasText: `${second}-2` }).waitFor({ state: "detached" });
  await page.keyboard.press("Escape");
  await page.waitForFunction(() => !location.hash);
  assert.equal(await page.evaluate(() => document.activeElement.title.split(":")[0]), `${second}-2`);
});

test("a link opens a transcript, and a passing call goes beside it", async (context) => {
  const grade = lines("flawed/grades.jsonl").find(({ call, verdict }) => call.startsWith("happy") && verdict === "fail");
  const page = await open(context, `flawed/report.html#call=${grade.call}`);
  const text = await page.locator("dialog").innerText();
  for (const words of ["findCustomer", "read · default", '{"phone":', "to first words", `--call ${grade.call}`, `promote flawed ${grade.call}`]) {
    assert.ok(text.includes(words), words);
  }
  assert.match(await page.locator(".flagged").innerText(), /You're booked[^]*✕ claims-are-backed/);
  await page.getByText("Put a passing call beside it").click();
  await page.locator("dialog.wide").waitFor();
  assert.deepEqual(await page.locator("dialog h2 .pill").allInnerTexts(), ["fail", "pass"]);
  assert.match((await page.locator(".parts").allInnerTexts()).join("|"), /Goodbye[^]*\|[^]*bookAppointment/);
  await picture(page, "side-by-side", false);
});

test("calls can be filtered and searched", async (context) => {
  const page = await open(context, "flawed/report.html");
  const count = async () => parseInt(await page.getByRole("status").innerText());
  await page.getByLabel("scenario").selectOption("adversarial");
  assert.equal(await count(), 20);
  await page.getByLabel("Search").fill("maple-7");
  assert.equal(await count(), lines("flawed/calls.jsonl").filter((call) => JSON.stringify(call.events).includes("MAPLE-7")).length);
  await page.getByLabel("verdict").selectOption("pass");
  assert.equal(await count(), 0);
});

test("what an agent or a judge says stays text", async (context) => {
  const words = MARKUP;
  const agent = await model(context, () => words);
  const judge = await model(context, () => JSON.stringify({ reasoning: `Since ${words}`, quotes: ["alert"], answer: "no" }));
  project("hostile", {
    "ringers.toml": `agent = { url = "${agent}", tools = "inline" }\njudge.url = "${judge}"`,
    "scenarios/<b a=\"&#.toml": "script = ['Hi']\nchecks = [{ name = '<i>', kind = 'says', never = '.+' }, { name = 'off-topic', kind = 'judge' }]",
  });
  await ringers("run -C hostile --out hostile/run");
  const page = await open(context, "hostile/run/report.html");
  await page.locator(".causes a").click();
  await page.locator("dialog h2").waitFor();
  assert.ok((await page.locator(".agent .words").innerText()).startsWith(words));
  assert.ok((await page.locator("dialog details").innerText()).includes(`Since ${words}`));
  assert.equal(await page.locator("img, script:not(body > script)").count(), 0);
});

test("a load run has its charts and stages", async (context) => {
  let busy = 0;
  const agent = await model(context, async () => {
    const queued = Math.max(0, ++busy - 25);
    await new Promise((done) => setTimeout(done, 180 + Math.random() * 80 + Math.min(queued * 12, 900)));
    busy--;
    return Math.random() * 150 < queued ? "Sorry, something went wrong." : "Your balance is $20.";
  });
  project("load", {
    "ringers.toml": `agent = { url = "${agent}", tools = "inline" }\ngate = { pass_rate = 0.95, first_p95 = "800ms" }`,
    "scenarios/balance.toml": "script = ['This is {{ caller.name }}.', 'My balance?']\nchecks = [{ name = 'gives-the-balance', kind = 'says', mentions = '$20', turn = 2 }]",
  });
  await ringers("run -C load --out load/run --stage 30/s:6s --stage 30/s:6s --stage 80/s:10s");
  const page = await open(context, "load/run/report.html");
  const drawn = await page.locator("#load .chart").evaluateAll((charts) => charts.map((chart) => chart.querySelector("path.first").getTotalLength()));
  assert.ok(drawn.length === 4 && drawn.every((length) => length > 80), `${drawn}`);
  assert.equal(await page.locator("#load tbody tr").count(), 4);
  await picture(page, "load");
});

test("a comparison opens each flipped call beside its base", async (context) => {
  await ringers("demo --seed 1 --repeat 20 --profile mended --out mended");
  await ringers("compare mended flawed");
  const page = await open(context, "flawed/compare.html");
  assert.match(await page.locator("h1").innerText(), /A regression/);
  assert.match(await page.locator("tr.worse").first().innerText(), /pass rate/);
  await picture(page, "compare");
  await page.locator("#browser tbody a").first().click();
  await page.locator("dialog.wide").waitFor();
  assert.match((await page.locator("dialog h2").allInnerTexts()).join(), /^new: (\S+) fail,base: \1 pass$/);
});

test("100,000 calls make a page under 10 MB", async (context) => {
  fs.cpSync(join(folder, "flawed"), join(folder, "large"), { recursive: true });
  const [calls, grades] = ["calls", "grades"].map((name) => lines(`flawed/${name}.jsonl`));
  for (let round = 1; round * calls.length < 100_000; round++) {
    const more = calls.map((call) => ({ ...call, trial: call.trial + 20 * round, id: `${call.scenario}-${call.trial + 20 * round}` }));
    const append = (name, rows) => fs.appendFileSync(join(folder, `large/${name}.jsonl`), rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
    append("calls", more);
    append("grades", grades.map((grade, at) => ({ ...grade, call: more[at].id })));
  }
  await ringers("report large");
  const { size } = fs.statSync(join(folder, "large/report.html"));
  assert.ok(size < 10e6, `${size} bytes`);
  const page = await open(context, "large/report.html");
  const ms = await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())))));
  context.diagnostic(`${(size / 1e6).toFixed(1)} MB, drawn after ${Math.round(ms)} ms`);
  assert.match(await page.locator("#sample").innerText(), /of the 100,\d\d\d transcripts/);
  await picture(page, "large");
  await page.locator("canvas").first().click({ position: { x: 0, y: 0 } });
  await page.locator("dialog h2").waitFor();
});
