// The dialog that clones a voice, and chooses, exports or removes one.

import { onPress } from "./buttons.js";
import * as clones from "./clones.js";
import { Recorder } from "./recorder.js";

const RECORDING_SECONDS = 20;
const LIST_MS = 2000; // that a call waits to learn whether its voice is still there
const NO_CONSENT = "Without the speaker’s consent, no voice was cloned.";
const HINT = "A clone resembles its speaker. It needs about 6 seconds of them, in a quiet room.";

// Rejects if the server would refuse the name, or the user keeps the voice that has it.
async function claim(name) {
  const [existing] = await clones.run({ check: name });
  if (existing && !confirm(`Replace the voice “${existing.name}”? This cannot be undone.`)) {
    throw new Error(`“${existing.name}” was kept. A new voice needs another name.`);
  }
  return { name, replace: Boolean(existing) };
}

export class Voices {
  chosen = ""; // the server's own
  storageKey = ""; // of the tenant's choice
  busy = false; // a command is under way, which goes on if the dialog is closed
  claimed = null; // the name that is being recorded for
  recording = ""; // kept until it is cloned, so that a failure does not lose it

  // `on` has toggled(), chose(name), failed(), and news(text, failed) for what happens while it is closed.
  constructor(dialog, on) {
    this.dialog = dialog;
    this.on = on;
    this.recorder = new Recorder(
      {
        started: () => {
          this.show("Recording. Speak for about 6 seconds, then press Stop.");
          this.part("record").focus(); // it lost that while the name was checked
        },
        recorded: (recording) => this.attempt(() => this.clone(this.claimed, recording)),
        failed: (reason) => this.show(reason, true),
      },
      RECORDING_SECONDS,
    );
    const filledIn = () => this.part("new").reportValidity();
    onPress(this.part("record"), () => (this.recorder.media ? this.recorder.toggle() : filledIn() && this.record()));
    onPress(this.part("retry"), () => filledIn() && this.attempt(async () => this.clone(await this.claimName(), this.recording)));
    onPress(this.part("upload"), () => filledIn() && this.part("audio").click());
    onPress(this.part("import"), () => this.part("json").click());
    this.part("new").onsubmit = (event) => event.preventDefault();
    this.part("consent").onchange = ({ target }) => target.checked || this.withdrawConsent();
    this.onFile("audio", async (file) => this.clone(await this.claimName(), await clones.readRecording(file)));
    this.onFile("json", async (file) => {
      const voice = await clones.readExport(file);
      const { replace } = await claim(voice.name ?? "");
      return this.add({ put: voice, replace });
    });
    this.part("close").onclick = () => dialog.close();
    dialog.onclose = () => {
      this.discardRecording("The dialog was closed while it recorded, so no voice was cloned.");
      on.toggled();
    };
  }

  part(name) {
    return this.dialog.querySelector(`#voices-${name}`);
  }

  onFile(name, use) {
    this.part(name).onchange = ({ target }) => {
      const [file] = target.files;
      target.value = ""; // so that the same file can be chosen again
      if (file) this.attempt(() => use(file));
    };
  }

  open() {
    this.dialog.showModal();
    this.on.toggled();
    if (!this.busy && !this.recording) this.show(HINT);
    this.list().catch((error) => this.fail(error));
  }

  show(text, failed = false) {
    const recording = Boolean(this.recorder.media);
    this.part("status").textContent = text;
    this.part("status").classList.toggle("failed", failed);
    this.part("record").textContent = recording ? "Stop" : "Record";
    this.part("record").disabled = this.busy;
    this.part("retry").hidden = !this.recording || this.busy || recording;
    this.part("list").inert = this.busy || recording;
    for (const name of ["name", "upload", "import"]) this.part(name).disabled = this.busy || recording;
    if (!this.dialog.open && text !== HINT) this.on.news(text, failed);
  }

  fail(error) {
    this.show(error.message, true);
    this.on.failed();
  }

  // `change` resolves to what should be shown.
  async attempt(change) {
    this.recorder.cancel(); // the browser may still be asking for the microphone
    this.busy = true;
    this.show("Working");
    try {
      this.show(await change().finally(() => (this.busy = false)));
    } catch (error) {
      this.fail(error);
    }
    this.list().catch(() => {}); // the outcome stays up
  }

  claimName() {
    return claim(this.part("name").value.trim());
  }

  async record() {
    this.claimed = null;
    await this.attempt(async () => {
      this.claimed = await this.claimName();
      return HINT;
    });
    if (this.claimed && this.dialog.open && this.part("consent").checked) this.recorder.toggle();
  }

  discardRecording(reason) {
    const wasRecording = Boolean(this.recorder.media);
    this.recorder.cancel();
    if (wasRecording) this.show(reason, true);
  }

  withdrawConsent() {
    this.recording = "";
    this.part("retry").hidden = true;
    this.discardRecording(NO_CONSENT);
  }

  async clone({ name, replace }, recording) {
    const consent = this.part("consent");
    if (!consent.checked) throw new Error(NO_CONSENT);
    this.recording = recording;
    consent.disabled = true; // what is sent cannot be taken back
    try {
      const outcome = await this.add({ clone: { name, recording }, replace });
      this.recording = "";
      this.part("new").reset(); // the next speaker's consent is asked for afresh
      return outcome;
    } catch (error) {
      throw new Error(`Error while cloning “${name}”: ${error.message}`);
    } finally {
      consent.disabled = false;
    }
  }

  async add(request) {
    const [{ name }] = await clones.run(request);
    this.choose(name);
    return `The agent now speaks as “${name}”.`;
  }

  async remove(name) {
    await clones.run({ remove: name });
    if (name === this.chosen) this.choose("");
    return `Removed “${name}”.`;
  }

  choose(name) {
    if (name === this.chosen) return;
    this.chosen = name;
    if (name) localStorage.setItem(this.storageKey, name);
    else this.forget();
    this.on.chose(name);
  }

  restore(tenant) {
    this.storageKey = `voice:${tenant}`;
    this.choose(localStorage.getItem(this.storageKey) ?? "");
    this.checkChosen();
  }

  forget() {
    localStorage.removeItem(this.storageKey);
  }

  // A call in a voice that is gone would be refused. If the server does not say, the choice stands.
  async checkChosen() {
    if (!this.chosen) return;
    await Promise.race([this.list().catch(() => {}), new Promise((resolve) => setTimeout(resolve, LIST_MS))]);
  }

  async list() {
    const chosen = this.chosen;
    const names = await clones.names();
    if (chosen && chosen === this.chosen && !names.includes(chosen)) {
      this.choose("");
      this.on.news(`The voice “${chosen}” is gone, so the agent speaks in the server’s own.`, true);
    }
    this.part("list").replaceChildren(...["", ...names].map((name) => this.row(name)));
  }

  row(name) {
    const row = document.getElementById("voice").content.firstElementChild.cloneNode(true);
    const radio = row.querySelector("input");
    const [save, remove] = row.querySelectorAll("button");
    row.querySelector("span").textContent = name || "The server’s own";
    radio.checked = name === this.chosen;
    radio.onchange = () => this.choose(name);
    save.hidden = remove.hidden = !name;
    save.ariaLabel = `Export ${name}`;
    remove.ariaLabel = `Remove ${name}`;
    onPress(save, () => this.attempt(() => clones.download(name).then(() => `Exported “${name}”.`)));
    onPress(remove, () => confirm(`Remove the voice “${name}”? This cannot be undone.`) && this.attempt(() => this.remove(name)));
    return row;
  }
}
