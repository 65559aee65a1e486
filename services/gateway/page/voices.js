// The dialog that clones a voice, and chooses, exports or removes one.

import { onPress } from "./buttons.js";
import { Recorder, pcmBase64 } from "./recorder.js";
import { command } from "./socket.js";

const LONGEST_SECONDS = 20; // what fits in one message
const FORMAT = "antiphon-voice";

async function run(request) {
  const voices = [];
  await command("v1/voices", [request], ({ voice }) => voices.push(voice));
  return voices;
}

async function exported(file) {
  const { format, ...voice } = (await new Response(file).json().catch(() => null)) ?? {};
  if (format !== FORMAT) throw new Error(`${file.name} is not an exported voice`);
  return voice;
}

function download(voice) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify({ format: FORMAT, ...voice })]));
  link.download = `${voice.name}.json`;
  link.click();
  URL.revokeObjectURL(link.href);
}

export class Voices {
  chosen = ""; // the server's own

  // `on` has toggled(), chose(name) and failed().
  constructor(dialog, on) {
    this.dialog = dialog;
    this.on = on;
    this.recorder = new Recorder(
      {
        started: () => this.show("Recording. Speak for about 6 seconds, then press Stop."),
        recorded: (recording) => this.attempt(() => this.clone(recording)),
        failed: (reason) => this.show(reason, true),
      },
      LONGEST_SECONDS,
    );
    onPress(this.part("record"), () => {
      if (this.recorder.media || this.part("new").reportValidity()) this.recorder.toggle();
    });
    this.part("new").onsubmit = (event) => event.preventDefault();
    this.part("upload").onclick = () => this.part("new").reportValidity() && this.part("audio").click();
    this.part("import").onclick = () => this.part("json").click();
    this.onFile("audio", async (file) => {
      const unreadable = () => Promise.reject(new Error(`${file.name} is not audio that this browser can read`));
      return this.clone(await pcmBase64(file, LONGEST_SECONDS).catch(unreadable));
    });
    this.onFile("json", async (file) => this.add({ put: await exported(file) }));
    this.part("close").onclick = () => dialog.close();
    dialog.onclose = () => {
      this.recorder.cancel();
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
    this.attempt(async () => "A clone resembles its speaker. It needs about 6 seconds of them, in a quiet room.");
  }

  show(text, failed = false) {
    this.part("status").textContent = text;
    this.part("status").classList.toggle("failed", failed);
    this.part("record").textContent = this.recorder.media ? "Stop" : "Record";
  }

  // `change` resolves to what should be shown.
  async attempt(change) {
    this.show("Working");
    try {
      const outcome = await change();
      const names = (await run({ list: {} })).map(({ name }) => name);
      if (!names.includes(this.chosen)) this.choose("");
      this.part("list").replaceChildren(...["", ...names].map((name) => this.row(name)));
      this.show(outcome);
    } catch (error) {
      this.show(error.message, true);
      this.on.failed();
    }
  }

  clone(recording) {
    return this.add({ clone: { name: this.part("name").value.trim(), recording } });
  }

  async add(request) {
    const [{ name }] = await run(request);
    this.choose(name);
    this.part("new").reset(); // the next speaker's consent is asked for afresh
    return `The agent now speaks as “${name}”.`;
  }

  choose(name) {
    if (name === this.chosen) return;
    this.chosen = name;
    this.on.chose(name);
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
    save.onclick = () => this.attempt(() => run({ get: name }).then(([voice]) => download(voice)).then(() => `Exported “${name}”.`));
    remove.onclick = () => this.attempt(() => run({ remove: name }).then(() => `Removed “${name}”.`));
    return row;
  }
}
