// Messages that stay until their cause is over, or they are dismissed. One for each topic.

export class Notices {
  rows = new Map();

  constructor(element) {
    this.element = element;
  }

  show(topic, text, { failed = true } = {}) {
    if (!this.rows.has(topic)) {
      const row = document.getElementById("notice").content.firstElementChild.cloneNode(true);
      row.querySelector("button").onclick = () => this.clear(topic);
      this.rows.set(topic, this.element.appendChild(row));
    }
    const words = this.rows.get(topic).querySelector("p");
    if (words.textContent !== text) words.textContent = text; // a screen reader would say it again
    words.classList.toggle("failed", failed);
  }

  has(topic) {
    return this.rows.has(topic);
  }

  clear(topic) {
    this.rows.get(topic)?.remove();
    this.rows.delete(topic);
  }
}
