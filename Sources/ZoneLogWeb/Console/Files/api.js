// Talks to the server. Every URL is relative, because a host may mount the console under any path.

const storageKey = `zonelog-token:${location.pathname}`;

/** Fires "refused" when the server does not take the caller for an admin. */
export const session = new EventTarget();

export const savedToken = () => sessionStorage.getItem(storageKey);
export const saveToken = (token) => sessionStorage.setItem(storageKey, token);
export const forgetToken = () => sessionStorage.removeItem(storageKey);

export class ApiError extends Error {
  constructor({ serverErrorCode, reason }, status) {
    super(reason ?? `The server answered with status ${status}.`);
    this.code = serverErrorCode;
    this.isTemporary = status === 0 || status === 429 || status >= 500;
  }
}

/** Throws an item error, which arrives inside a successful reply. */
export function checked(item) {
  if (item.serverErrorCode) throw new ApiError(item);
  return item;
}

/** Never returns once `signal` is aborted, which is what keeps a stale reply off the screen. */
async function request(path, query, body, signal) {
  const token = savedToken();
  // A header cannot hold every character. No real token has the others, so the server refuses the stand-in.
  const headers = token ? { Authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}` } : {};
  if (body) headers["Content-Type"] = "application/json";
  const search = Object.keys(query).length ? `?${new URLSearchParams(query)}` : "";
  const options = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal, cache: "no-store" };
  const response = await fetch(`../${path}${search}`, options).catch(() => null);
  const reply = await response?.json().catch(() => null);
  signal.throwIfAborted();
  if (!response) throw new ApiError({ reason: "The server cannot be reached." }, 0);
  if (response.ok && reply) return reply;

  const { status } = response;
  if (status === 401 || status === 421 || (status === 403 && path.startsWith("admin/"))) {
    session.dispatchEvent(new Event("refused"));
  }
  throw new ApiError(reply ?? {}, status);
}

export const listUsers = (prefix, signal) => request("admin/users", { prefix }, undefined, signal);
export const readSchema = (signal) => request("admin/schema", {}, undefined, signal);

/** One user's database, and one zone in it. Either kind of call takes (operation, body, signal). */
export function connect({ user, database, zoneID }) {
  const query = database === "public" ? {} : { asUser: user };
  // JavaScript's numbers would round a 64-bit integer.
  const inDatabase = (operation, body, signal) =>
    request(`database/1/console/development/${database}/${operation}`, query, { numbersAsStrings: true, ...body },
      signal);
  return { inDatabase, inZone: (operation, body, signal) => inDatabase(operation, { zoneID, ...body }, signal) };
}

/** A point as the API takes it: digits are a sequence number, and anything else is a token or a time. */
export function point(text) {
  if (!text) return undefined;
  return /^#?\d+$/.test(text) ? Number(text.replace("#", "")) : text;
}
