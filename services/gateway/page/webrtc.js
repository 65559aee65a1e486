// A line's audio by WebRTC, once that has connected. Before and after, the socket carries it.

const KEPT_MS = 15000; // of the microphone, which is as long as a silent line lasts
const OVERLAP_MS = 100; // a packet's times at the two ends differ by about this much

export class WebRtc {
  hasMicrophone = false; // the gateway hears the track, and no longer the socket
  kept = []; // {at, samples}: what the socket was spared
  speaker = new Audio();

  // `on` has offer(sdp), played(report) and ended(packets, played). The last gets the microphone's
  // packets that went unheard, and where the reply goes on from, if one was playing.
  constructor(iceServers, stream, on) {
    this.on = on;
    // A browser may have WebRTC turned off, or refuse a server's address.
    this.offer(iceServers, stream).catch(() => this.close());
  }

  async offer(iceServers, stream) {
    const peer = new RTCPeerConnection({ iceServers });
    this.peer = peer;
    peer.addTrack(stream.getAudioTracks()[0], stream);
    peer.onconnectionstatechange = () => peer.connectionState === "disconnected" && this.close();
    peer.ontrack = ({ track }) => {
      this.speaker.srcObject = new MediaStream([track]);
      this.speaker.play().catch(() => this.close());
    };
    await peer.setLocalDescription(); // the gateway needs no candidates
    this.offeredAt = performance.now();
    this.on.offer(peer.localDescription.sdp);
  }

  follow({ answer, has_microphone: hasMicrophone, played, ended }) {
    if (answer) this.peer.setRemoteDescription({ type: "answer", sdp: answer }).catch(() => this.close());
    if (hasMicrophone) this.hasMicrophone = true;
    if (played) this.on.played(played);
    if (ended) this.end(ended);
  }

  keep(samples) {
    const at = performance.now();
    this.kept.push({ at, samples });
    while (this.kept[0].at < at - KEPT_MS) this.kept.shift();
  }

  end({ heard_until: heardUntil, played }) {
    this.close();
    this.hasMicrophone = false;
    const from = this.offeredAt + 1000 * heardUntil - OVERLAP_MS;
    const unheard = this.kept.splice(0).filter(({ at }) => at > from);
    this.on.ended(unheard.map(({ samples }) => samples), played);
  }

  // The gateway then misses the packets, and sends `ended`.
  close() {
    this.peer?.close();
    this.speaker.srcObject = null;
  }
}
