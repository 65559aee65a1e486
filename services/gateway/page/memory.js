// The pronunciation memory, over its socket.

import { command } from "./socket.js";

const PIECE = /[\p{L}\p{N}\u0300-\u036f]+(?:['&.][\p{L}\p{N}\u0300-\u036f]+)*[+#]*/gu;

const run = (requests, answered) => command("v1/pronounce", requests, answered);

export async function list({ whole = false, wanted = () => true } = {}) {
  const entries = [];
  await run([{ list: { whole } }], ({ entry }) => wanted(entry) && entries.push(entry));
  return entries;
}

export function remove({ word, context }) {
  return run([{ remove: { word, context } }]);
}

// As antiphon/pronunciation/spelling.py compares words.
function folded(word) {
  const plain = word.normalize("NFC").replaceAll("’", "'").toUpperCase().toLowerCase(); // ß is ss
  return (plain.match(PIECE) ?? []).join(" ");
}

// The entry that a lesson for this word would replace, whole enough to be put back.
async function entryFor(word) {
  const wanted = ({ lesson }) => !lesson.context && folded(lesson.word) === folded(word);
  const [entry] = await list({ wanted });
  const recorded = entry && "recording" in entry.lesson;
  return recorded ? (await list({ whole: true, wanted }))[0] : entry;
}

// Resolves to the `taught` message, with `undo()`.
export async function teach(lesson, progressed) {
  const earlier = await entryFor(lesson.word);
  let taught;
  await run([{ teach: { lesson } }], (message) => {
    if (message.progress) progressed(message.progress);
    taught = message.taught ?? taught;
  });
  const undo = () => (earlier ? run([{ stage: earlier }, { commit: {} }]) : remove(taught.entry.lesson));
  return { ...taught, undo };
}
