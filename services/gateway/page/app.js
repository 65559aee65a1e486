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

const byId = (id) => document.getElementById(id);
const log = new Log(byId("turns"), byId("guesses"));
const mouth = new Mouth(byId("mouth"));
const notices = new Notices(byId("notices"));
const microphone = new Microphone({ echoCancellation: true, noiseSuppression: true }, onMicrophoneLost);
const signIn = new SignIn(byId("sign-in"), byId("sign-out"), onSignedOut);
const teacher = new Teacher(byId("teach"), {
  toggled: onTeachToggled,
  news: onTeachNews,
  failed: () => signIn.check(),
});
const voices = new Voices(byId("voices"), {
  toggled: refresh,
  chose: (name) => call?.setVoice(name),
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
  if (turn?.paused) return "Paused: listening";
  if (turn) return turn.seconds ? "Speaking" : "Thinking";
  if (!microphone.stream) return "Microphone off";
  if (muted) return "Muted";
  return call.pushToTalk && !call.held ? "Hold to talk" : "Listening";
}

function refresh() {
  const turn = log.current;
  if (call) call.muted = muted || byId("teach").open || byId("voices").open;
  setText("status", status());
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
  if (message.fault) notices.show("fault", message.fault.error);
  if (message.transcript) showTranscript(message.transcript);
  refresh();
}

async function onLineLost(reason) {
  const what = call.begun ? "The connection was lost" : "The server cannot be reached";
  const why = reason ? `: ${reason}` : "";
  if (!signIn.asking) notices.show("line", `${what}${why}. Trying again; what you type is kept.`);
  showTranscript({ final: true });
  refresh();
  await signIn.check();
  if (signIn.asking) notices.clear("line"); // the form says why
}

function onCallEnded(problem) {
  call = null;
  muted = false;
  microphone.close();
  if (problem) notices.show("line", `The call ended: ${problem}.`);
  else notices.clear("line");
  showTranscript({ final: true });
  refresh();
}

// Words that were typed and never taken go back where they can be sent again.
function giveBack(text) {
  byId("text").value = `${text} ${byId("text").value}`.trim();
}

function onMicrophoneLost(reason) {
  call?.hold(false);
  call?.duplex.listenTo(null);
  notices.show("microphone", `${reason} You can still type.`);
  refresh();
}

function onSignedOut() {
  call?.end();
  log.clear();
  voices.choose(""); // the next key may be another tenant's
}

function onTeachToggled() {
  if (byId("teach").open) notices.clear("teach");
  refresh();
}

function onTeachNews(text, failed) {
  notices.show("teach", text, { failed });
}

function currentCall() {
  const options = { pushToTalk: byId("push-to-talk").checked, voice: voices.chosen };
  call ??= new Call(log, options, {
    message: onMessage,
    changed: refresh,
    lost: onLineLost,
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
  currentCall().duplex.listenTo(microphone.stream);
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
  const text = byId("text").value.trim();
  byId("text").value = "";
  if (!text) return;
  currentCall().type(text);
  log.scroll.toEnd();
  refresh();
};

onWordClick(byId("turns"), ".reply, .user", (word) => teacher.open(word));
byId("teach-open").onclick = () => teacher.open(selectedText());
byId("voices-open").onclick = () => voices.open();
signIn.check();
