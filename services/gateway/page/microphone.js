// At most one open stream, which is released however the asking and the closing interleave.

const REASONS = {
  NotAllowedError: "permission was denied. Allow it in the browser's settings for this site",
  NotFoundError: "none was found",
  NotReadableError: "another program may be using it",
};

const stop = (stream) => stream?.getTracks().forEach((track) => track.stop());

export class Microphone {
  stream = null;
  request = null; // while the browser is being asked

  // `failed(reason)` is told if it cannot be opened, or is taken away.
  constructor(constraints, failed) {
    this.constraints = { channelCount: 1, ...constraints };
    this.failed = failed;
  }

  // Resolves to whether this call opened it.
  async open() {
    if (this.stream || this.request) return false;
    if (!navigator.mediaDevices) return this.lose("it needs localhost or HTTPS");
    const request = navigator.mediaDevices.getUserMedia({ audio: this.constraints });
    this.request = request;
    let stream;
    try {
      stream = await request;
    } catch (error) {
      return this.request === request && this.lose(REASONS[error.name] ?? error.message);
    }
    if (this.request !== request) {
      stop(stream); // it was closed meanwhile
      return false;
    }
    this.request = null;
    this.stream = stream;
    stream.getTracks()[0].onended = () => this.lose("it was unplugged, or its permission was taken back");
    return true;
  }

  lose(reason) {
    this.close();
    this.failed(`No microphone: ${reason}.`);
    return false;
  }

  close() {
    stop(this.stream);
    this.stream = null;
    this.request = null;
  }
}
