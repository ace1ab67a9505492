// What the test files share. Each file gets a browser and a folder of its own.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { json, text } from "node:stream/consumers";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const MARKUP = `</script><!--<script>alert(1)</script><img src=x onerror="alert(2)">"'&amp;`;

const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: quiet });
export const folder = fs.mkdtempSync(join(tmpdir(), "ringers-"));
export const read = (name) => fs.readFileSync(join(folder, name), "utf8");
export const lines = (name) => read(name).split("\n").filter(Boolean).map((line) => JSON.parse(line));

after(async () => {
  await browser.close();
  fs.rmSync(folder, { recursive: true });
});

export const start = (words) => spawn(process.env.RINGERS, words.split(" "), { cwd: folder, stdio: ["ignore", "pipe", "pipe"] });

/** Gives what it printed. */
export async function ringers(words) {
  const child = start(words);
  const [[code], stdout, stderr] = await Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
  assert.ok([0, 1, 3].includes(code), `ringers ${words} exited ${code}\n${stderr}`);
  return stdout;
}

/** Runs `ringers review` until the test ends, or until it is stopped. */
export async function serve(context, words) {
  const server = start(`review ${words}`);
  const exit = once(server, "exit");
  const stop = () => (server.kill("SIGINT"), exit);
  context.after(stop);
  for await (const line of createInterface(server.stdout)) if (line.startsWith("http:")) return { url: line, stop };
  assert.fail("review printed no address");
}

/**
 * Opens a file in the folder, or a URL. Fails the test on any script error, dialog or request that leaves
 * the file or its server, unless it matches `expected`.
 */
export async function open(context, name, { expected, ...options } = {}) {
  const [file, hash = ""] = name.split("#");
  const url = name.startsWith("http:") ? new URL(file) : pathToFileURL(join(folder, file));
  const home = url.host ? `${url.origin}/` : "file:";
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, ...options });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("dialog", (dialog) => problems.push(dialog.message()));
  page.on("request", (request) => request.url().startsWith(home) || problems.push(request.url()));
  context.after(async () => {
    await page.close();
    assert.deepEqual(problems.filter((problem) => !expected?.test(problem)), []);
  });
  await page.goto(`${url}#${hash}`);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "it fits the screen");
  return page;
}

export async function picture(page, name, fullPage = true) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage });
}

/** Serves Chat Completions on loopback until the test ends. */
export async function model(context, answer) {
  const server = createServer(async (request, response) => {
    const content = await answer((await json(request)).messages.at(-1).content);
    response.end(JSON.stringify({ choices: [{ message: { content } }] }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  context.after(() => server.close());
  return `http://127.0.0.1:${server.address().port}/v1`;
}

export function project(name, files) {
  for (const [file, content] of Object.entries(files)) {
    const path = join(folder, name, file);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, content);
  }
}
