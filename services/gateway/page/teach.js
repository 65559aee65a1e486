// The dialog that teaches a word: say it or respell it, hear it before and after, or undo it.

import { onPress } from "./buttons.js";
import * as memory from "./memory.js";
import { Recorder, play } from "./recorder.js";

function describe(word, { stage, share }) {
  if (stage !== "downloading") return `Learning “${word}”: ${stage}`;
  return `Downloading the listening model (380 MB, only this once): ${Math.round(100 * share)}%`;
}

export class Teacher {
  learning = false; // which goes on if the dialog is closed
  unseen = false; // a lesson ended while it was closed

  // `on` has toggled(), failed(), and news(text, failed) for what happens while it is closed.
  constructor(dialog, on) {
    this.dialog = dialog;
    this.on = on;
    this.recorder = new Recorder({
      started: () => this.show("Recording"),
      recorded: (recording) => this.teach({ recording }),
      failed: (reason) => this.show(reason, { failed: true }),
    });
    onPress(this.part("record"), () => {
      if (this.recorder.media || this.part("word").reportValidity()) this.recorder.toggle();
    });
    this.part("respell").onsubmit = (event) => {
      event.preventDefault();
      this.teach({ respelling: this.part("respelling").value });
    };
    this.part("close").onclick = () => dialog.close();
    dialog.onclose = () => {
      this.recorder.cancel();
      if (this.learning) on.news(this.part("status").textContent, false);
      on.toggled();
    };
    addEventListener("beforeunload", (event) => this.learning && event.preventDefault());
  }

  part(name) {
    return this.dialog.querySelector(`#teach-${name}`);
  }

  // With no word, it shows a lesson that ended unseen, so that it can be heard or undone.
  open(word) {
    this.dialog.showModal();
    if (!this.learning && (word || !this.unseen)) {
      this.part("word").value = word;
      this.part("respelling").value = "";
      this.show("Press Record and say it once, or spell it as it sounds.");
    }
    this.unseen = false;
    this.on.toggled();
    this.listWords();
  }

  show(text, { share, failed = false, taught, undoable = taught } = {}) {
    this.part("status").textContent = text;
    this.part("status").classList.toggle("failed", failed);
    this.part("progress").hidden = share === undefined;
    this.part("progress").value = share ?? 0;
    this.part("record").textContent = this.recorder.media ? "Stop" : "Record";
    this.part("fields").disabled = this.learning;
    for (const name of ["before", "after"]) this.part(name).hidden = !taught;
    this.part("undo").hidden = !undoable;
    this.part("before").onclick = () => play(taught.before, taught.sample_rate);
    this.part("after").onclick = () => play(taught.after, taught.sample_rate);
    onPress(this.part("undo"), () => this.undo(undoable));
    this.part("choices").replaceChildren(...(taught?.choices ?? []).map((_, at) => this.choice(taught, at)));
    if (this.dialog.open) return;
    this.unseen = true;
    this.on.news(text, failed);
  }

  choice(taught, at) {
    const row = document.getElementById("teach-choice").content.firstElementChild.cloneNode(true);
    const [label, hear, use] = row.children;
    const phonemes = taught.entry.choices[at];
    label.textContent = `/${phonemes}/`;
    hear.ariaLabel = `Hear reading ${at + 1}`;
    hear.onclick = () => play(taught.choices[at], taught.sample_rate);
    use.disabled = phonemes === taught.entry.phonemes;
    use.textContent = use.disabled ? "In use" : "Use";
    use.ariaLabel = `${use.textContent}: reading ${at + 1}`;
    onPress(use, () => this.learn(taught.entry.lesson.word, (progressed) => memory.choose(taught, at + 1, progressed)));
    return row;
  }

  async teach(sound) {
    const word = this.part("word").value.trim();
    const doubt = ". It may be one of these: choose, or record it again.";
    await this.learn(word, (progressed) => memory.teach({ word, ...sound }, progressed), doubt);
  }

  // `doubt` is added to the outcome if there are choices.
  async learn(word, lesson, doubt = "") {
    const progressed = (progress) => this.show(describe(word, progress), { share: progress.share });
    this.recorder.cancel();
    this.learning = true;
    progressed({ stage: "sending", share: 0 });
    try {
      const taught = await lesson(progressed).finally(() => (this.learning = false));
      this.show(`Learned: /${taught.entry.phonemes}/ for “${word}”${taught.choices?.length ? doubt : ""}`, { taught });
      if (this.dialog.open) play(taught.after, taught.sample_rate);
    } catch (error) {
      this.fail(`“${word}” was not learned: ${error.message}`);
    }
    this.listWords();
  }

  undo({ undo, entry }) {
    this.change(undo(), `Undone: “${entry.lesson.word}” is as it was.`);
  }

  // `command` may resolve to something to undo.
  async change(command, outcome) {
    try {
      this.show(outcome, { undoable: await command });
    } catch (error) {
      this.fail(error.message);
    }
    this.listWords();
  }

  fail(text) {
    this.show(text, { failed: true });
    this.on.failed();
  }

  async listWords() {
    const summary = this.part("taught").querySelector("summary");
    try {
      const entries = await memory.list();
      summary.textContent = `Taught words (${entries.length})`;
      this.part("words").replaceChildren(...entries.map((entry) => this.row(entry)));
    } catch (error) {
      summary.textContent = `Taught words cannot be listed: ${error.message}`;
      this.part("words").replaceChildren();
    }
  }

  row({ lesson, phonemes }) {
    const row = document.getElementById("taught-word").content.firstElementChild.cloneNode(true);
    const [label, button] = row.children;
    label.textContent = `${lesson.word} /${phonemes}/${lesson.context && ` in “${lesson.context}”`}`;
    button.ariaLabel = `Remove ${lesson.word}`;
    onPress(button, () => this.change(memory.remove(lesson), `Removed “${lesson.word}”.`));
    return row;
  }
}
