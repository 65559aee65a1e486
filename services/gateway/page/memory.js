// The pronunciation memory, over its socket.

import { command } from "./socket.js";

const PIECE = /[\p{L}\p{N}\u0300-\u036f]+(?:['&.][\p{L}\p{N}\u0300-\u036f]+)*[+#]*/gu;

const run = (requests, answered) => command("v1/pronounce", requests, answered);

export async function list({ whole = false, wanted = () => true } = {}) {
  const entries = [];
  await run([{ list: { whole } }], ({ entry }) => wanted(entry) && entries.push(entry));
  return entries;
}

const erase = ({ word, context }) => run([{ remove: { word, context } }]);

const putBack = (entry) => run([{ stage: entry }, { commit: {} }]);

// As antiphon/pronunciation/spelling.py compares words.
function folded(word) {
  const plain = word.normalize("NFC").replaceAll("’", "'").toUpperCase().toLowerCase(); // ß is ss
  return (plain.match(PIECE) ?? []).join(" ");
}

// The entry that a lesson for this word would replace, whole enough to be put back.
async function entryFor({ word, context = "" }) {
  const wanted = ({ lesson }) => lesson.context === context && folded(lesson.word) === folded(word);
  const [entry] = await list({ wanted });
  const recorded = entry && "recording" in entry.lesson;
  return recorded ? (await list({ whole: true, wanted }))[0] : entry;
}

// Resolves to the entry, with `undo()`.
export async function remove(lesson) {
  const entry = await entryFor(lesson);
  await erase(lesson);
  return { entry, undo: () => putBack(entry) };
}

async function learn(request, progressed) {
  let taught;
  await run([request], (message) => {
    if (message.progress) progressed(message.progress);
    taught = message.taught ?? taught;
  });
  return taught;
}

// Settles on one of a lesson's choices. Its `before` and `undo()` are still the lesson's.
export async function choose({ entry, before, undo }, number, progressed) {
  return { ...(await learn({ choose: { word: entry.lesson.word, number } }, progressed)), before, undo };
}

// Resolves to the `taught` message, with `undo()`.
export async function teach(lesson, progressed) {
  const earlier = await entryFor(lesson);
  const taught = await learn({ teach: { lesson } }, progressed);
  const undo = () => (earlier ? putBack(earlier) : erase(taught.entry.lesson));
  return { ...taught, undo };
}
