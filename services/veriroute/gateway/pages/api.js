// The gateway's API, and signing in to it. A token stays in its tab, and travels only in a header.

import { byId, inputById, setText } from "./dom.js";

/**
 * A value that outlives a reload, but not its tab.
 * @type {<Value>(key: string, otherwise: Value) => Value}
 */
export const kept = (key, otherwise) =>
  JSON.parse(sessionStorage.getItem(key) ?? "null") ?? otherwise;

/** @type {(key: string, value: unknown) => void} */
export function keep(key, value) {
  // If there is no room for it, an older value must not come back in its place.
  sessionStorage.removeItem(key);
  sessionStorage.setItem(key, JSON.stringify(value));
}

const SESSION = `session ${location.pathname}`;

/** The gateway said no, and would say so again. Any other error is worth another try. */
export class Refusal extends Error {
  status = 0;
}

let session = kept(SESSION, { token: "", agent: "", person: "" });

/**
 * @template {Method} Verb
 * @template {keyof Paths} Path
 * @param {Verb} method
 * @param {Path} route
 * @param {Parts<Paths[Path][Verb]>} parts
 * @returns {Promise<Reply<Paths[Path][Verb]>>}
 */
export async function call(method, route, { path, query, body, keepalive } = {}) {
  const filled = route.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(Object(path)[name]));
  const response = await fetch(`.${filled}?${new URLSearchParams(Object(query))}`, {
    method,
    headers: { Authorization: `Bearer ${session.token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    keepalive,
    signal: keepalive ? null : AbortSignal.timeout(120_000),
  });
  const isJson = response.headers.get("Content-Type") === "application/json";
  if (response.ok) return isJson ? response.json() : Object(await response.blob());
  if (response.status === 401 && isSignedIn()) {
    signOut("Your token was revoked. Sign in with a new one.");
  } else if (response.status < 500 && response.status !== 429) {
    throw Object.assign(new Refusal((await response.json()).detail), { status: response.status });
  }
  throw new Error(`the gateway answered ${response.status}`);
}

/** @param {unknown} error */
export const explained = (error) =>
  error instanceof Refusal ? `Refused: ${error.message}.` : "The gateway is not available.";

export const isSignedIn = () => kept(SESSION, null) !== null;

/** The sign-in form shows the `reason`. */
export function signOut(reason = "") {
  keep("reason", reason);
  keep(SESSION, null);
  location.reload();
}

/**
 * Resolves once someone has given a token with this role.
 * @param {Api["Identity"]["role"]} role
 */
export async function signIn(role) {
  if (!isSignedIn()) await ask(role);
  keep(SESSION, session);
  setText({ who: `${session.person} · ${session.agent}` });
  byId("sign-in").remove();
  byId("page").hidden = byId("leave").hidden = false;
  return session;
}

/** @param {string} role */
function ask(role) {
  const [name, secret] = ["name", "token"].map(inputById);
  name.value = localStorage.getItem("person") ?? "";
  setText({ "sign-in-problem": kept("reason", "") });
  byId("sign-in").hidden = false;
  (name.value ? secret : name).focus();
  return new Promise((resolve) => {
    byId("sign-in").onsubmit = async (event) => {
      event.preventDefault();
      const token = secret.value.normalize("NFKC").trim();
      session = { token, agent: role, person: name.value.trim() };
      try {
        if (!session.person) throw new Refusal("a name is needed");
        if (!/^\w+$/.test(token)) throw new Refusal("that is not a token");
        const me = await call("get", "/v1/me");
        if (me.role !== role) throw new Refusal(`this page needs an ${role} token`);
        localStorage.setItem("person", name.value);
        session = { token, agent: me.agent ?? role, person: me.person ?? session.person };
        resolve(session);
      } catch (error) {
        setText({ "sign-in-problem": explained(error) });
      }
    };
  });
}
