// Requests to the server. The page's URL contains the token, so every relative URL carries it.

export function createUrl(path, parameters = {}) {
  const query = new URLSearchParams(parameters).toString();
  return query ? `${path}?${query}` : path;
}

// Rejects with the server's message.
async function sendRequest(url, options) {
  const response = await fetch(url, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("Cannot reach the server. Is relievo view still running?");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export async function getJson(path, parameters, signal) {
  return (await sendRequest(createUrl(path, parameters), { signal })).json();
}

const prefetchedBufferByUrl = new Map();

export async function getBuffer(path, parameters, signal) {
  const url = createUrl(path, parameters);
  const prefetchedBuffer = prefetchedBufferByUrl.get(url);
  prefetchedBufferByUrl.delete(url);
  return prefetchedBuffer ?? (await sendRequest(url, { signal })).arrayBuffer();
}

// Starts the request that the next `getBuffer` of `path` completes.
export function prefetchBuffer(path) {
  prefetchedBufferByUrl.set(path, getBuffer(path));
}

export async function getBlob(path, parameters, signal) {
  return (await sendRequest(createUrl(path, parameters), { signal })).blob();
}

// As in http_server.h. The server closes the connection on a larger body, which hides its message.
const MAX_BODY_BYTES = 8 * 2 ** 20;

// Posts a Blob, such as a File, unchanged. Returns the JSON response.
export async function postBlob(path, body, parameters) {
  if (body.size > MAX_BODY_BYTES) throw new Error(`The request is larger than ${MAX_BODY_BYTES / 2 ** 20} MiB.`);
  return (await sendRequest(createUrl(path, parameters), { method: "POST", body })).json();
}

export function postJson(path, value = {}, parameters = {}) {
  return postBlob(path, new Blob([JSON.stringify(value)], { type: "application/json" }), parameters);
}
