// The dialog that teaches a word: say it or respell it, then hear it before and after.

import { openSocket, samplesFrom } from "./socket.js";

const RATE = 16000;
const LONGEST_MS = 5000;

async function pcmBase64(blob) {
  const decoded = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await blob.arrayBuffer());
  const pcm = Int16Array.from(decoded.getChannelData(0), (x) => Math.max(-1, Math.min(1, x)) * 32767);
  return btoa(Array.from(new Uint8Array(pcm.buffer), (byte) => String.fromCharCode(byte)).join(""));
}

function play(base64, sampleRate) {
  const [context, samples] = [new AudioContext(), samplesFrom(base64)];
  const buffer = new AudioBuffer({ length: samples.length || 1, sampleRate });
  buffer.copyToChannel(samples, 0);
  const source = new AudioBufferSourceNode(context, { buffer });
  source.onended = () => context.close();
  source.connect(context.destination);
  source.start();
}

// The word under a click, without a possessive ending; or the text that is selected.
export function wordAt({ clientX, clientY }, paragraph) {
  const selected = getSelection().toString().trim();
  if (selected) return selected;
  const caret = document.caretPositionFromPoint?.(clientX, clientY);
  const range = caret ? null : document.caretRangeFromPoint(clientX, clientY);
  const node = caret?.offsetNode ?? range?.startContainer;
  if (!paragraph.contains(node)) return "";
  const before = document.createRange();
  before.setStart(paragraph, 0);
  before.setEnd(node, caret?.offset ?? range.startOffset);
  const at = before.toString().length;
  const words = [...paragraph.textContent.matchAll(/[\p{L}\p{M}\p{N}]+(['’-][\p{L}\p{M}\p{N}]+)*/gu)];
  const found = words.find(({ index, 0: word }) => index <= at && at <= index + word.length);
  return found?.[0].replace(/['’]s$/, "") ?? "";
}

export class Teacher {
  // `busy(flag)` is told while the dialog is open, so that the conversation does not listen.
  constructor(dialog, busy) {
    Object.assign(this, { dialog, busy });
    this.part("record").onclick = () => (this.recorder ? this.recorder.stop() : this.record());
    this.part("respell").onsubmit = (event) => {
      event.preventDefault();
      this.teach({ respelling: this.part("respelling").value });
    };
    this.part("close").onclick = () => dialog.close();
    dialog.onclose = () => {
      this.recorder?.stop();
      this.socket?.close();
      busy(false);
    };
  }

  part(name) {
    return this.dialog.querySelector(`#teach-${name}`);
  }

  open(word) {
    this.part("word").value = word;
    this.part("respelling").value = "";
    this.show("Press Record and say it once, or spell it as it sounds.");
    this.busy(true);
    this.dialog.showModal();
  }

  show(text, { share, failed = false, taught } = {}) {
    this.part("status").textContent = text;
    this.part("status").classList.toggle("failed", failed);
    this.part("progress").hidden = share === undefined;
    this.part("progress").value = share ?? 0;
    for (const when of ["before", "after"]) {
      this.part(when).hidden = !taught;
      this.part(when).onclick = () => play(taught[when], taught.sample_rate);
    }
  }

  async record() {
    let microphone;
    try {
      microphone = await navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1 } });
    } catch (error) {
      return this.show(`No microphone: ${error.message}`, { failed: true });
    }
    const recorder = (this.recorder = new MediaRecorder(microphone));
    const limit = setTimeout(() => recorder.stop(), LONGEST_MS);
    recorder.ondataavailable = async ({ data }) => {
      clearTimeout(limit);
      microphone.getTracks().forEach((track) => track.stop());
      [this.recorder, this.part("record").textContent] = [null, "Record"];
      const recording = await pcmBase64(data).catch(() => "");
      if (this.dialog.open) this.teach({ recording });
    };
    recorder.start();
    this.part("record").textContent = "Stop";
    this.show("Recording");
  }

  teach(sound) {
    this.socket?.close();
    const socket = (this.socket = openSocket("v1/pronounce"));
    const lesson = { word: this.part("word").value.trim(), ...sound };
    let answered = false;
    this.show("Sending", { share: 0 });
    socket.onopen = () => [{ config: {} }, { teach: { lesson } }].forEach((m) => socket.send(JSON.stringify(m)));
    socket.onmessage = ({ data }) => {
      const { progress, taught, error, done } = JSON.parse(data);
      answered ||= Boolean(taught || error);
      if (progress) this.show(`Learning: ${progress.stage}`, { share: progress.share });
      if (error) this.show(error.message, { failed: true });
      if (taught) this.show(`Learned: /${taught.entry.phonemes}/`, { taught });
      if (taught) play(taught.after, taught.sample_rate);
      if (done) socket.close();
    };
    socket.onclose = () => {
      if (!answered && socket === this.socket) this.show("The connection was lost", { failed: true });
    };
  }
}
