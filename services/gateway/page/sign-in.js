// The form for an API key, and the way to sign out.

import { hasKey, keyIsAccepted, setKey } from "./socket.js";

export class SignIn {
  constructor(form, signOutButton, signedOut) {
    this.form = form;
    this.signOutButton = signOutButton;
    this.field = form.querySelector("input");
    form.onsubmit = (event) => {
      event.preventDefault();
      this.submit();
    };
    signOutButton.onclick = () => {
      setKey("");
      signedOut();
      this.ask("You are signed out.");
    };
  }

  get asking() {
    return !this.form.hidden;
  }

  // Asks for a key if the server now refuses this one. A browser hides why a socket was refused.
  async check() {
    if (this.asking) return;
    const accepted = await keyIsAccepted().catch(() => null); // null: the server cannot be reached
    if (accepted) this.accept();
    if (accepted !== false) return;
    if (hasKey()) this.ask("The server no longer accepts your API key.", true);
    else this.ask("This server needs an API key.");
  }

  async submit() {
    setKey(this.field.value);
    try {
      if (await keyIsAccepted()) return this.accept();
      this.ask("That key was not accepted.", true);
    } catch {
      this.ask("The server cannot be reached.", true);
    }
    setKey("");
  }

  accept() {
    this.form.hidden = true;
    this.field.value = "";
    this.signOutButton.hidden = !hasKey();
  }

  ask(text, failed = false) {
    const message = this.form.querySelector("p");
    message.textContent = text;
    message.classList.toggle("failed", failed);
    this.form.hidden = false;
    this.signOutButton.hidden = true;
  }
}
