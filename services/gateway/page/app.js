// Joins the parts, and keeps the controls in step with them.

import { onHold, onPress } from "./buttons.js";
import { Call } from "./call.js";
import { Log } from "./log.js";
import { Microphone } from "./microphone.js";
import { Mouth } from "./mouth.js";
import { Notices } from "./notices.js";
import { onWordClick, selectedText } from "./selection.js";
import { SignIn } from "./sign-in.js";
import { Teacher } from "./teach.js";
import { Voices } from "./voices.js";

const MAX_TEXT_CHARS = 20_000; // code points, as in antiphon/core/settings.py

const byId = (id) => document.getElementById(id);
const agent = new URLSearchParams(location.search).get("agent");
const log = new Log(byId("turns"), byId("guesses"));
const mouth = new Mouth(byId("mouth"));
const notices = new Notices(byId("notices"));
const microphone = new Microphone({ echoCancellation: true, noiseSuppression: true }, onMicrophoneLost);
const signIn = new SignIn(byId("sign-in"), byId("sign-out"), {
  identified: (tenant) => voices.restore(tenant),
  leaving: onLeaving,
});
const teacher = new Teacher(byId("teach"), {
  toggled: onTeachToggled,
  news: onTeachNews,
  failed: () => signIn.check(),
});
const voices = new Voices(byId("voices"), {
  toggled: onVoicesToggled,
  chose: onVoiceChosen,
  news: (text, failed) => notices.show("voices", text, { failed }),
  failed: () => signIn.check(),
});
let call = null;
let muted = false;

function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text; // a screen reader would say it again
}

function status() {
  const turn = log.current;
  if (!call) return microphone.request ? "Allow the microphone" : "Not connected";
  if (!call.connected) return call.begun ? "Reconnecting" : "Connecting";
  if (call.line.stalled) return "No answer";
  if (turn?.paused) return "Paused: listening";
  if (turn) return turn.seconds ? "Speaking" : "Thinking";
  if (!microphone.stream) return "Microphone off";
  if (muted) return "Muted";
  return call.pushToTalk && !call.held ? "Hold to talk" : "Listening";
}

function refresh() {
  const turn = log.current;
  call?.mute(muted || byId("teach").open || byId("voices").open);
  setText("status", status());
  byId("status").title = call?.connected ? `Audio goes by ${call.line.webrtc?.hasMicrophone ? "WebRTC" : "WebSocket"}` : "";
  setText("mute", muted ? "Unmute" : "Mute");
  setText("waiting", call?.waitingTexts.join("\n") ?? "");
  byId("start").hidden = Boolean(microphone.stream);
  byId("mute").hidden = !microphone.stream;
  byId("end").hidden = !call;
  byId("hold").hidden = !(microphone.stream && call?.pushToTalk);
  byId("interrupt").disabled = !turn;
  mouth.follow(turn && !turn.paused ? turn.visemes : [], turn?.seconds);
}

function showTranscript({ text, stable, final }) {
  setText("stable", final ? "" : stable);
  setText("unstable", final ? "" : text.slice(stable.length));
}

function onMessage(message) {
  if (message.ready) notices.clear("line");
  if (message.turn_started) notices.clear("fault");
  if (message.transcript?.text) notices.clear("unheard");
  if (message.fault && !message.request_id) notices.show("fault", message.fault.error);
  if (message.transcript) showTranscript(message.transcript);
  refresh();
}

// This outlasts the notice about the line, which may be back before anyone has read that.
function reportUnheard() {
  const words = byId("live").textContent.trim();
  if (words) notices.show("unheard", `The connection dropped while you were saying “${words}”. Please say it again.`);
  else if (microphone.stream && !muted && !notices.has("unheard")) {
    notices.show("unheard", "Anything that you said while the connection was down was not heard.");
  }
}

async function onLineLost(reason) {
  const what = call.begun ? "The connection was lost" : "The server cannot be reached";
  const why = reason ? `: ${reason}` : "";
  if (!signIn.asking) notices.show("line", `${what}${why}. Trying again; what you type is kept.`);
  notices.clear("fault"); // it was about that line
  reportUnheard();
  showTranscript({ final: true });
  refresh();
  await signIn.check();
  if (signIn.asking) notices.clear("line"); // the form says why
}

// Since the last line, the key may have become another tenant's, or the voice may have gone.
async function onDialling() {
  await signIn.check();
  await voices.checkChosen();
}

function onCallEnded(problem) {
  call = null;
  muted = false;
  microphone.close();
  ["line", "fault", "unheard", "history"].forEach((topic) => notices.clear(topic));
  if (problem) notices.show("line", `The call ended: ${problem}.`);
  showTranscript({ final: true });
  refresh();
}

// Words that were typed and never taken go back where they can be sent again.
function giveBack(text, reason) {
  byId("text").value = `${text} ${byId("text").value}`.trim();
  if (reason) notices.show("typed", `That turn was not sent: ${reason}.`);
}

function onMicrophoneLost(reason) {
  call?.hold(false);
  call?.listenTo(null);
  notices.show("microphone", `${reason} You can still type.`);
  refresh();
}

function onLeaving() {
  call?.end();
  voices.forget();
  teacher.learning = false; // or the browser would offer to stay
}

function onVoicesToggled() {
  if (byId("voices").open) notices.clear("voices");
  refresh();
}

function onVoiceChosen(name) {
  setText("voice-in-use", name && `Voice: ${name}`);
  call?.setVoice(name);
}

function onTeachToggled() {
  if (byId("teach").open) notices.clear("teach");
  refresh();
}

function onTeachNews(text, failed) {
  notices.show("teach", text, { failed });
}

function currentCall() {
  const options = { pushToTalk: byId("push-to-talk").checked, voice: voices.chosen, agent };
  call ??= new Call(log, options, {
    message: onMessage,
    changed: refresh,
    dialling: onDialling,
    lost: onLineLost,
    forgot: (reason) => notices.show("history", `The agent no longer knows the earlier turns: ${reason}.`),
    refused: giveBack,
    ended: onCallEnded,
  });
  return call;
}

onPress(byId("start"), async () => {
  const opening = microphone.open();
  refresh();
  if (!(await opening)) return;
  notices.clear("microphone");
  currentCall().listenTo(microphone.stream);
  refresh();
  if (document.activeElement !== byId("text")) byId("hold").focus(); // they may have begun to type
});
onPress(byId("mute"), () => {
  muted = !muted;
  refresh();
});
onPress(byId("end"), () => call?.end());
onPress(byId("interrupt"), () => call?.interrupt());
onHold(byId("hold"), (down) => {
  call?.hold(down);
  refresh();
});
byId("push-to-talk").onchange = ({ target }) => {
  call?.setPushToTalk(target.checked);
  showTranscript({ final: true });
  refresh();
  byId("hold").focus(); // or Space would untick the box
};

byId("typed").onsubmit = (event) => {
  event.preventDefault();
  const text = byId("text").value.trim().toWellFormed();
  byId("text").value = "";
  notices.clear("typed");
  if (!text) return;
  const { length } = [...text];
  if (length > MAX_TEXT_CHARS) {
    return giveBack(text, `it has ${length.toLocaleString("en")} characters, and the most is ${MAX_TEXT_CHARS.toLocaleString("en")}`);
  }
  currentCall().type(text);
  log.scroll.follow();
  refresh();
};

onWordClick(byId("turns"), ".reply, .user", (word) => teacher.open(word));
byId("teach-open").onclick = () => teacher.open(selectedText());
byId("calls-open").onclick = () => location.assign("calls");
if (agent) document.querySelector("h1").textContent = agent;
byId("voices-open").onclick = () => voices.open();
signIn.check();
