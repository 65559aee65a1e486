// Selecting words and clicking on one, in paragraphs whose text nodes come and go.

const WORD = /[\p{L}\p{M}\p{N}]+(['’-][\p{L}\p{M}\p{N}]+)*/gu;
const DOUBLE_CLICK_MS = 300;

function offsetIn(paragraph, node, offset) {
  const before = document.createRange();
  before.setStart(paragraph, 0);
  before.setEnd(node, offset);
  return before.toString().length;
}

// The reverse of `offsetIn`: [node, offset].
function pointAt(paragraph, offset) {
  const texts = document.createTreeWalker(paragraph, NodeFilter.SHOW_TEXT);
  let left = offset;
  while (texts.nextNode()) {
    if (left <= texts.currentNode.length) return [texts.currentNode, left];
    left -= texts.currentNode.length;
  }
  return [paragraph, paragraph.childNodes.length];
}

export function keepingSelection(paragraph, rewrite) {
  const selection = getSelection();
  const ends = [
    [selection.anchorNode, selection.anchorOffset],
    [selection.focusNode, selection.focusOffset],
  ];
  const offsets = ends.map((end) => (paragraph.contains(end[0]) ? offsetIn(paragraph, ...end) : null));
  rewrite();
  if (offsets.every((offset) => offset === null)) return;
  const moved = offsets.map((offset, index) => (offset === null ? ends[index] : pointAt(paragraph, offset)));
  selection.setBaseAndExtent(...moved.flat());
}

export const selectedText = () => getSelection().toString().trim();

// The word under a click, without a possessive ending.
function wordAt({ clientX, clientY }, paragraph) {
  const caret = document.caretPositionFromPoint?.(clientX, clientY);
  const range = caret ? null : document.caretRangeFromPoint(clientX, clientY);
  const node = caret?.offsetNode ?? range?.startContainer;
  if (!paragraph.contains(node)) return "";
  const at = offsetIn(paragraph, node, caret?.offset ?? range.startOffset);
  const words = [...paragraph.textContent.matchAll(WORD)];
  const found = words.find(({ index, 0: word }) => index <= at && at <= index + word.length);
  return found?.[0].replace(/['’]s$/, "") ?? "";
}

// Only for a plain click: not one that makes a selection or clears one.
export function onWordClick(element, paragraphs, clicked) {
  let timer;
  let wasSelected = false;
  element.addEventListener("pointerdown", () => {
    clearTimeout(timer);
    wasSelected = Boolean(selectedText());
  });
  element.addEventListener("click", (event) => {
    const paragraph = event.target.closest(paragraphs);
    if (!paragraph || wasSelected || selectedText()) return;
    const word = wordAt(event, paragraph);
    if (word) timer = setTimeout(() => clicked(word), DOUBLE_CLICK_MS);
  });
}
