// Ways to press a button.

// A double click is one press, though the first click has changed what lies under the pointer.
export function onPress(button, pressed) {
  button.onclick = ({ detail }) => {
    if (detail <= 1) pressed();
  };
}

// While `button` shows, it is held by a pointer, by Enter, or by Space from anywhere but a field.
// `changed(down)` is told of the first to press it and the last to let go.
export function onHold(button, changed) {
  const holders = new Set(); // pointer ids and key codes

  function update(change) {
    const was = holders.size > 0;
    change();
    const down = holders.size > 0;
    button.classList.toggle("held", down);
    if (down !== was) changed(down);
  }

  function holds({ key, target }) {
    if (button.hidden || target.closest("input, dialog")) return false;
    return key === " " || (key === "Enter" && [button, document.body].includes(target));
  }

  button.onpointerdown = (event) => {
    if (event.button !== 0) return;
    button.setPointerCapture(event.pointerId);
    update(() => holders.add(event.pointerId));
  };
  button.oncontextmenu = (event) => event.preventDefault(); // a long touch opens it
  for (const release of ["pointerup", "pointercancel"]) {
    addEventListener(release, ({ pointerId }) => update(() => holders.delete(pointerId)));
  }
  addEventListener("keydown", (event) => {
    if (!holders.has(event.code) && !holds(event)) return;
    event.preventDefault();
    update(() => holders.add(event.code));
  });
  addEventListener("keyup", (event) => {
    if (holders.has(event.code)) event.preventDefault();
    update(() => holders.delete(event.code));
  });
  addEventListener("blur", () => update(() => holders.clear())); // another window gets the release
}
