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

export function samplesFrom(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return Float32Array.from(new Int16Array(bytes.buffer), (sample) => sample / 32768);
}
