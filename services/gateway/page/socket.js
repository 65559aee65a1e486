// Sockets to the gateway, with the API key if it needs one. The key lasts as long as the tab.

const key = () => sessionStorage.getItem("key") ?? "";

export const hasKey = () => Boolean(key());

export const setKey = (value) => sessionStorage.setItem("key", value.replace(/[^!-~]/g, ""));

export async function keyIsAccepted() {
  const headers = key() ? { Authorization: `Bearer ${key()}` } : {};
  return (await fetch("v1/tenant", { headers })).status !== 401;
}

export function openSocket(path) {
  const url = new URL(path, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const encoded = btoa(key()).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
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
