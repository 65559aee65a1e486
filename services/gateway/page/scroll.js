// Keeps the end of a growing list in view, unless the reader has scrolled away from it.

const SLACK = 2; // pixels; positions are fractional

export class Follower {
  following = true;
  top = 0; // where it was last seen

  constructor(element) {
    this.element = element;
    new ResizeObserver(() => this.around(() => {})).observe(element);
  }

  around(change) {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    if (scrollHeight - scrollTop - clientHeight <= SLACK) this.following = true;
    else if (scrollTop < this.top) this.following = false;
    change();
    const grew = this.element.scrollHeight !== scrollHeight || clientHeight !== this.height;
    if (this.following && grew) this.element.scrollTop = this.element.scrollHeight;
    this.top = this.element.scrollTop;
    this.height = this.element.clientHeight;
  }

  toEnd() {
    this.element.scrollTop = this.element.scrollHeight;
  }
}
