// Keeps the word being spoken in view, or else the end of a growing list, unless the reader has
// scrolled away from it.

const SLACK = 2; // pixels; positions are fractional
const LINES_ABOVE = 2; // the spoken one

export class Follower {
  following = true;
  top = 0; // where it was last seen
  size = "";
  goal = 0;

  // `spokenLine()` gives the rectangle of the line being spoken, if there is one.
  constructor(element, spokenLine) {
    this.element = element;
    this.spokenLine = spokenLine;
    new ResizeObserver(() => this.around(() => {})).observe(element);
  }

  get end() {
    return this.element.scrollHeight - this.element.clientHeight;
  }

  around(change) {
    const size = `${this.element.clientWidth}x${this.element.clientHeight}`;
    const resized = size !== this.size; // which moves the list, though the reader did not
    this.size = size;
    if (!resized) this.watchReader();
    change();
    const goal = this.bestTop();
    if (this.following && (resized || Math.abs(goal - this.goal) > SLACK)) this.element.scrollTop = goal;
    this.goal = goal;
    this.top = this.element.scrollTop;
  }

  watchReader() {
    const { scrollTop } = this.element;
    const atEnd = this.end - scrollTop <= SLACK;
    const line = this.spokenLine();
    const view = this.element.getBoundingClientRect();
    const inView = line ? view.top <= line.top && line.bottom <= view.bottom : atEnd;
    if (atEnd && inView) this.following = true;
    else if (scrollTop !== this.top) this.following = inView && scrollTop > this.top;
  }

  bestTop() {
    const line = this.spokenLine();
    if (!line) return this.end;
    const lineTop = line.top - this.element.getBoundingClientRect().top + this.element.scrollTop;
    return Math.min(this.end, lineTop - LINES_ABOVE * line.height);
  }

  follow() {
    this.following = true;
    this.element.scrollTop = this.bestTop();
    this.top = this.element.scrollTop;
  }
}
