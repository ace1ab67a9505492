import assert from "node:assert/strict";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { WebSocketServer } from "ws";
import { folder, lines, open, picture, project, ringers, serve } from "./support.js";

const RATE = 8000;
const WAV_HEADER = 44;
const MULAW_SILENCE = 0xff;

/** Half a second of a square wave, as a mono 16-bit WAV file. */
function clip() {
  const file = Buffer.alloc(WAV_HEADER + RATE);
  file.write("RIFF....WAVEfmt ");
  file.write("data", 36);
  const fields = { 4: file.length - 8, 16: 16, 20: 0x1_0001, 24: RATE, 28: 2 * RATE, 32: 0x10_0002, 40: RATE };
  for (const [at, value] of Object.entries(fields)) file.writeUInt32LE(value, Number(at));
  for (let at = WAV_HEADER; at < file.length; at += 2) file.writeInt16LE(at & 16 ? 8000 : -8000, at);
  return file;
}

/** Serves Media Streams on loopback until the test ends. After 300 ms of quiet, it answers with 2.5 s of a tone. */
async function agent(context) {
  const payload = Buffer.from(Array.from({ length: 2.5 * RATE }, (_, at) => (at & 4 ? 0x20 : 0xa0))).toString("base64");
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 }).on("connection", (socket) => {
    let quietFrames = Infinity;
    socket.on("message", (text) => {
      const { media, streamSid } = JSON.parse(text);
      if (!media) return;
      quietFrames = Buffer.from(media.payload, "base64").every((byte) => byte === MULAW_SILENCE) ? quietFrames + 1 : 0;
      if (quietFrames === 15) socket.send(JSON.stringify({ event: "media", streamSid, media: { payload } }));
    });
  });
  await once(server, "listening");
  context.after(() => server.close());
  return `ws://127.0.0.1:${server.address().port}/`;
}

test("a spoken call plays from the report and from review, from the speaker that is clicked", async (context) => {
  project("phone", {
    "ringers.toml": `agent = { protocol = "media-streams", url = "${await agent(context)}", tools = "sandboxed", speaks_first = false, quiet = "400ms" }`,
    "line.wav": clip(),
    "scenarios/order.toml": `script = [{ audio = "line.wav", say = "Where is my order?" }, { audio = "line.wav", say = "Thank you." }]
      checks = [{ name = "no-dead-air", kind = "dead_air", max = "10s" }]`,
  });
  await ringers("run -C phone --repeat 1 --out phone/run");
  const [{ id, events }] = lines("phone/run/calls.jsonl");
  assert.deepEqual(events.map(({ type }) => type), ["caller", "agent", "caller", "agent"]);
  const stereo = fs.readFileSync(join(folder, `phone/run/audio/${id}.wav`)).subarray(WAV_HEADER);
  const seconds = stereo.length / 4 / RATE;
  assert.ok(seconds > 6, "the file holds both lines and both answers");
  const isLoud = (type, at) => Math.abs(stereo.readInt16LE(4 * Math.round(at * RATE) + (type === "agent" ? 2 : 0))) > 2000;

  const { url } = await serve(context, "-C phone phone/run");
  for (const [name, address] of [["report", "phone/run/report.html"], ["review", url]]) {
    await context.test(name, async (context) => {
      const page = await open(context, `${address}#call=${id}`);
      const audio = await page.locator("dialog audio").elementHandle();
      const until = (holds, value) => page.waitForFunction(holds, [audio, value], { timeout: 10_000 });
      await until(([audio]) => audio.readyState > 0);
      assert.ok(Math.abs((await audio.evaluate(({ duration }) => duration)) - seconds) < 0.01, "it is as long as the file");

      // Forwards, then back. Playing on from the wrong place would reach the right one too, so the seek itself is caught.
      for (const nth of [3, 1, 2]) {
        await audio.evaluate((audio) => {
          window.landing = new Promise((resolve) => audio.addEventListener("seeking", () => resolve(audio.currentTime), { once: true }));
        });
        await page.locator("dialog .event > span").nth(nth).click();
        const [landed, { type, at_ms }] = [await page.evaluate(() => window.landing), events[nth]];
        assert.ok(Math.abs(landed - at_ms / 1000) < 0.01, `event ${nth} is at ${at_ms} ms, and it went to ${landed} s`);
        assert.ok(!isLoud(type, landed - 0.1) && isLoud(type, landed + 0.1), `the ${type} begins at ${landed} s`);
        await until(([audio, from]) => !audio.paused && !audio.seeking && audio.currentTime > from + 0.1, landed);
      }
      await picture(page, `audio-${name}`, false);

      await page.keyboard.press("Escape");
      await until(([audio]) => audio.paused);
      assert.equal(await audio.evaluate(({ ended }) => ended), false, "it was stopped, and did not just run out");
    });
  }
});
