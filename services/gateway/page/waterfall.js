// Where a turn's time to first audio went.

const WAITS = ["pause", "endpointing"];

function withoutFirst(milliseconds, rows) {
  let left = milliseconds;
  return rows.map((row) => {
    const dropped = Math.min(left, row.milliseconds);
    left -= dropped;
    return { name: row.name, milliseconds: row.milliseconds - dropped };
  });
}

// From the end of speech; with push to talk, from letting go, since only then does the user wait.
function stretches({ input_position: position, hops }, speechEnd, releasedAt) {
  if (!speechEnd) return hops;
  const start = Math.min(position, speechEnd); // the hops of an early draft begin before the VAD's end
  const pause = { name: "pause", milliseconds: (position - start) * 1000 };
  return withoutFirst(Math.max(0, releasedAt - start) * 1000, [pause, ...hops]);
}

// `speechEnd` and `releasedAt` are on the input's audio clock, or 0.
export function showWaterfall(figure, latency, speechEnd, releasedAt) {
  const rows = stretches(latency, speechEnd, releasedAt);
  const total = rows.reduce((sum, row) => sum + row.milliseconds, 0);
  figure.firstElementChild.textContent = `First audio sent after ${Math.round(total)} ms`;
  let elapsed = 0;
  for (const { name, milliseconds } of rows.filter((row) => row.milliseconds >= 0.5)) {
    const [label, bar, value] = ["span", "div", "output"].map((tag) => document.createElement(tag));
    label.textContent = name;
    value.textContent = `${Math.round(milliseconds)} ms`;
    bar.className = WAITS.includes(name) ? "bar waiting" : "bar";
    bar.style.marginLeft = `${(100 * elapsed) / total}%`;
    bar.style.width = `${(100 * milliseconds) / total}%`;
    elapsed += milliseconds;
    figure.append(label, bar, value);
  }
  figure.hidden = false;
}
