// The Calls page: a list to filter, or the call that the address names after its "#".

import { onPress } from "./buttons.js";
import { CallView, ENDINGS, element, length, outcome, when, who } from "./call-view.js";
import { Notices } from "./notices.js";
import { SignIn } from "./sign-in.js";
import { authorized } from "./socket.js";

const byId = (id) => document.getElementById(id);
const notices = new Notices(byId("notices"));
const view = new CallView(byId("call"));
const filter = byId("filter");
const signIn = new SignIn(byId("sign-in"), byId("sign-out"), { identified: begin, leaving() {} });
let loading = new AbortController(); // so that a slow answer never replaces a later one
let listed = null; // the query of the list's next page

async function ask(path, options = {}) {
  const response = await fetch(`v1/${path}`, { headers: authorized(), ...options });
  if (response.status === 401) signIn.check();
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  throw new Error(answer?.error.message ?? `the server answered ${response.status}`);
}

// `work` gets a way to ask that a later load cancels.
async function load(work) {
  loading.abort();
  loading = new AbortController();
  const { signal } = loading;
  notices.clear("failure");
  try {
    await work((path) => ask(path, { signal }));
  } catch (error) {
    if (!signal.aborted) notices.show("failure", `That could not be loaded: ${error.message}.`);
  }
}

// The days are the reader's own, and both are included.
function query() {
  const fields = new URLSearchParams([...new FormData(filter)].filter(([, value]) => value.trim()));
  for (const [name, days] of [["since", 0], ["until", 1]]) {
    if (!fields.has(name)) continue;
    const midnight = new Date(`${fields.get(name)}T00:00`);
    midnight.setDate(midnight.getDate() + days);
    fields.set(name, midnight.toISOString());
  }
  return fields;
}

function row(call) {
  const link = Object.assign(element("a", when(call.started_at)), { href: `#${call.session_id}` });
  const tools = [...new Set(call.tools.map(({ tool }) => tool))].join(", ");
  const cells = [link, who(call), call.agent, length(call.usage.seconds), outcome(call), tools];
  const line = element("tr", ...cells.map((cell) => element("td", cell)));
  line.onclick = () => location.assign(link.href);
  return line;
}

function showList(fields) {
  return load(async (get) => {
    const { calls, next } = await (await get(`calls?${fields}`)).json();
    if (!fields.has("cursor")) byId("rows").replaceChildren();
    byId("rows").append(...calls.map(row));
    byId("none").textContent = byId("rows").children.length ? "" : "No calls were found.";
    byId("more").hidden = !next;
    listed = new URLSearchParams({ ...Object.fromEntries(fields), cursor: next });
  });
}

function showCall(id) {
  return load(async (get) => {
    const call = await (await get(`calls/${encodeURIComponent(id)}`)).json();
    view.show(call);
    byId("delete-caller").hidden = !(call.caller || call.number);
    if (call.kept === "audio") view.play(await (await get(`recordings/${call.session_id}.wav`)).blob());
  });
}

function follow() {
  const id = location.hash.slice(1);
  view.clear();
  byId("list").hidden = Boolean(id);
  if (id) notices.clear("deleted");
  return id ? showCall(id) : showList(query());
}

async function remove(question, path) {
  if (!confirm(`${question} This cannot be undone.`)) return;
  try {
    const { deleted } = await (await ask(path, { method: "DELETE" })).json();
    notices.show("deleted", `Deleted ${deleted} ${deleted === 1 ? "call" : "calls"}.`, { failed: false });
    location.replace("#");
  } catch (error) {
    notices.show("failure", `The deletion did not finish: ${error.message}.`);
  }
}

async function begin() {
  addEventListener("hashchange", follow);
  follow();
  const { agents } = await (await ask("agents")).json();
  filter.agent.append(...agents.map((name) => new Option(name)));
}

filter.ended.append(...Object.entries(ENDINGS).map(([value, text]) => new Option(text, value)));
filter.onsubmit = (event) => {
  event.preventDefault();
  showList(query());
};
filter.onchange = ({ target }) => target.type !== "search" && filter.requestSubmit();
onPress(byId("more"), () => showList(listed));
onPress(byId("delete"), () => remove("Delete this call?", `calls/${view.call.session_id}`));
onPress(byId("delete-caller"), () => {
  const caller = view.call.caller || view.call.number;
  remove(`Delete every call of ${caller}?`, `calls?${new URLSearchParams({ caller })}`);
});
signIn.check();
