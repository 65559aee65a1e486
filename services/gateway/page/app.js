import { Mouth } from "./mouth.js";
import { Session } from "./session.js";
import { keyIsAccepted, setKey } from "./socket.js";
import { Teacher, wordAt } from "./teach.js";
import { ToolList } from "./tools.js";
import { TurnView } from "./turn.js";

const byId = (id) => document.getElementById(id);
const turns = new Map();
const tools = new ToolList(byId("guesses"));
const mouth = new Mouth(byId("mouth"));
const teacher = new Teacher(byId("teach"), (busy) => session && (session.muted = busy));
let session = null;

function setStatus(text, failed = false) {
  byId("status").textContent = text;
  byId("status").classList.toggle("failed", failed);
}

function showIdle() {
  setStatus(session.microphone ? "Listening" : "Connected, with the microphone off");
}

function showTranscript({ text, stable, final }) {
  byId("stable").textContent = final ? "" : stable;
  byId("unstable").textContent = final ? "" : text.slice(stable.length);
}

function onEvent(message) {
  if (message.error) return setStatus(message.error.message, true);
  if (message.fault) return setStatus(message.fault.error, true);
  if (message.transcript) return showTranscript(message.transcript);
  if (message.tool) return tools.show(message.tool);
  if (message.turn_ended) tools.release();
  if (message.turn_ended || message.paused) mouth.show("sil");
  if (message.ready || message.turn_ended) showIdle();
  if (message.latency || message.resumed) setStatus("Speaking");
  if (message.paused) setStatus("Paused: listening");
  if (message.turn_started) {
    const earlier = turns.get(message.turn_started.continues_turn_id);
    earlier?.element.remove();
    turns.set(message.turn_id, new TurnView(message.turn_started));
    tools.adopt(turns.get(message.turn_id).part(".tools"), ...(earlier?.part(".tools").children ?? []));
    byId("hint").hidden = true;
    byId("turns").append(turns.get(message.turn_id).element);
  }
  const turn = turns.get(message.turn_id);
  if (!turn || message.audio) return;
  if (message.reply_text) turn.text += message.reply_text;
  if (message.alignment) turn.words.push(...message.alignment.words);
  if (message.alignment) turn.visemes.push(...message.alignment.visemes);
  if (message.latency) turn.showLatency(message.latency);
  if (message.turn_ended) turn.end(message.turn_ended);
  turn.render();
  byId("turns").scrollTop = byId("turns").scrollHeight;
}

function onPlayed({ turn_id, seconds }) {
  const turn = turns.get(turn_id);
  turn.seconds = Math.max(turn.seconds, seconds);
  turn.render();
  mouth.follow(session?.paused ? [] : turn.visemes, turn.seconds);
}

function onClosed() {
  session = null;
  turns.clear();
  tools.clear();
  mouth.show("sil");
  if (!byId("status").classList.contains("failed")) setStatus("Not connected");
  showTranscript({ final: true });
  byId("start").textContent = "Start talking";
  byId("hold").hidden = true;
  byId("push-to-talk").disabled = false;
}

function connected() {
  if (!session) {
    const handlers = { event: onEvent, played: onPlayed, closed: onClosed };
    session = new Session(handlers, byId("push-to-talk").checked);
    session.ready.catch(() => {
      setStatus("Audio needs localhost or HTTPS", true);
      session.close();
    });
    byId("push-to-talk").disabled = true;
    setStatus("Connecting");
  }
  return session;
}

byId("start").onclick = async () => {
  if (session?.microphone) return session.close();
  try {
    await connected().useMicrophone();
  } catch (error) {
    return setStatus(`No microphone: ${error.message}`, true);
  }
  if (!session) return;
  byId("start").textContent = "Stop";
  byId("hold").hidden = !session.pushToTalk;
  showIdle();
};

function hold(down) {
  if (!session?.pushToTalk || session.sending === down) return;
  session.sending = down;
  if (!down) session.send({ commit: {} });
}
byId("hold").onpointerdown = () => hold(true);
byId("hold").onkeydown = ({ key }) => key === " " && hold(true);
for (const release of ["pointerup", "pointerleave", "keyup", "blur"]) {
  byId("hold").addEventListener(release, () => hold(false));
}

byId("typed").onsubmit = (event) => {
  event.preventDefault();
  const text = byId("text").value.trim();
  if (text) connected().send({ text });
  byId("text").value = "";
};

byId("turns").onclick = (event) => {
  const paragraph = event.target.closest(".reply, .user");
  const word = paragraph && wordAt(event, paragraph);
  if (word) teacher.open(word);
};
byId("teach-open").onclick = () => teacher.open("");

async function checkKey() {
  byId("sign-in").hidden = await keyIsAccepted();
  setStatus(byId("sign-in").hidden ? "Not connected" : "This server needs a valid API key", !byId("sign-in").hidden);
}
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  setKey(byId("key").value);
  checkKey();
};
keyIsAccepted().then((accepted) => accepted || checkKey());
