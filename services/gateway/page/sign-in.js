// The form for an API key, and the way to sign out. One load of the page serves one tenant, so
// nothing that it holds or has under way can reach another.

import { currentKey, tenantOf, useKey } from "./socket.js";

// For the next load of a page, for as long as the tab lasts.
const storeKey = (key) => sessionStorage.setItem("key", key);

useKey(sessionStorage.getItem("key") ?? "");

export class SignIn {
  tenant = null; // until the server has named it

  // `on` has identified(tenant), told once, and leaving(), told before the page loads afresh.
  constructor(form, signOutButton, on) {
    this.form = form;
    this.signOutButton = signOutButton;
    this.on = on;
    this.field = form.querySelector("input");
    form.onsubmit = (event) => {
      event.preventDefault();
      this.submit();
    };
    signOutButton.onclick = () => this.reloadWith("");
  }

  get asking() {
    return !this.form.hidden;
  }

  // Asks for a key if the server now refuses this one. A browser hides why a socket was refused.
  async check() {
    const key = currentKey();
    const tenant = await tenantOf(key).catch(() => undefined); // the server cannot be reached
    if (tenant === undefined || key !== currentKey()) return;
    if (tenant !== null) return this.accept(key, tenant);
    if (this.asking) return;
    if (key) this.ask("The server no longer accepts your API key.", true);
    else this.ask("This server needs an API key.");
  }

  async submit() {
    const key = this.field.value.replace(/[^!-~]/g, "");
    const tenant = await tenantOf(key).catch(() => undefined);
    if (tenant === undefined) this.ask("The server cannot be reached.", true);
    else if (tenant === null) this.ask("That key was not accepted.", true);
    else this.accept(key, tenant);
  }

  accept(key, tenant) {
    const first = this.tenant === null;
    if (!first && tenant !== this.tenant) return this.reloadWith(key);
    useKey(key);
    storeKey(key);
    this.tenant = tenant;
    this.form.hidden = true;
    this.field.value = "";
    this.signOutButton.hidden = !key;
    if (first) this.on.identified(tenant);
  }

  reloadWith(key) {
    this.on.leaving();
    storeKey(key);
    document.body.hidden = true; // the server may be slow to answer
    location.reload();
  }

  ask(text, failed = false) {
    const message = this.form.querySelector("p");
    message.textContent = text;
    message.classList.toggle("failed", failed);
    this.form.hidden = false;
    this.signOutButton.hidden = this.tenant === null;
  }
}
