// Sockets to the gateway, with an API key or a token if it needs one.

const CHECK_MS = 5000;

let key = "";

// Not by the page's address, since the talk button is on another site's.
export const gatewayUrl = (path) => new URL(`../${path}`, import.meta.url);

export const currentKey = () => key;

export function useKey(value) {
  key = value;
}

export const authorized = (candidate = key) => (candidate ? { Authorization: `Bearer ${candidate}` } : {});

// Resolves to null if the key is refused, and rejects if the server does not say.
export async function tenantOf(candidate) {
  const headers = authorized(candidate);
  const response = await fetch("v1/tenant", { headers, signal: AbortSignal.timeout(CHECK_MS) });
  if (response.status === 401) return null;
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return (await response.json()).tenant;
}

export function openSocket(path) {
  const url = gatewayUrl(path);
  url.protocol = url.protocol.replace("http", "ws");
  const encoded = btoa(key).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return new WebSocket(url, encoded ? ["antiphon", `bearer.${encoded}`] : []);
}

// Sends one command, and resolves once it is done. `answered` gets each message.
export function command(path, requests, answered = () => {}) {
  return new Promise((resolve, reject) => {
    const socket = openSocket(path);
    socket.onopen = () => [{ config: {} }, ...requests].forEach((request) => socket.send(JSON.stringify(request)));
    socket.onclose = () => reject(new Error("The connection was lost"));
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.error) return reject(new Error(message.error.message));
      if (!message.done) return answered(message);
      resolve();
      socket.close();
    };
  });
}

export function samplesFrom(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return Float32Array.from(new Int16Array(bytes.buffer), (sample) => sample / 32768);
}
