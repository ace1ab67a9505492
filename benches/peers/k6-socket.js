// One iteration is one conversation over one WebSocket, with no tools. Otherwise as k6.js.
import http from "k6/http";
import ws from "k6/ws";
import { WebSocket } from "k6/experimental/websockets";
import { Trend } from "k6/metrics";

export { options, handleSummary } from "./k6.js";

const BASE = __ENV.URL || "http://127.0.0.1:8700";
const SOCKET = `${BASE.replace("http", "ws")}/socket/websocket`;
const work = JSON.parse(open("./workload.json"));
const agentLatency = new Trend("agent_latency", true);

function askCaller(messages) {
  const body = JSON.stringify({ model: "caller", messages });
  const response = http.post(`${BASE}/caller/v1/chat/completions`, body, {
    headers: { "Content-Type": "application/json" },
  });
  if (response.status !== 200) throw new Error(`caller: status ${response.status}`);
  return response.json().choices[0].message.content;
}

function conversation(socket) {
  const messages = [{ role: "system", content: work.caller_prompt }];
  let turns = 0;
  let sent;
  const speak = () => {
    const text = askCaller(messages);
    messages.push({ role: "assistant", content: text });
    sent = Date.now();
    socket.send(JSON.stringify({ text }));
  };
  const hear = (frame) => {
    agentLatency.add(Date.now() - sent);
    messages.push({ role: "user", content: JSON.parse(frame).text });
    if (++turns < work.turns) return speak();
    console.log(JSON.stringify(messages));
    socket.close();
  };
  return { speak, hear };
}

export default function () {
  if (__ENV.MODULE === "k6/ws") {
    ws.connect(SOCKET, (socket) => {
      const { speak, hear } = conversation(socket);
      socket.on("open", speak);
      socket.on("message", hear);
    });
  } else {
    const socket = new WebSocket(SOCKET);
    const { speak, hear } = conversation(socket);
    socket.onopen = speak;
    socket.onmessage = (event) => hear(event.data);
  }
}
