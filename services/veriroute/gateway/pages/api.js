// The gateway's API, and signing in to it. A token stays in its tab, and travels only in a header.

import { byId, element } from "./dom.js";

/** A value that outlives a reload, but not its tab. */
export const kept = (key, otherwise) => JSON.parse(sessionStorage.getItem(key)) ?? otherwise;
export const keep = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));

const SESSION = `session ${location.pathname}`;

/** The gateway said no, and would say so again. Any other error is worth another try. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

let session = null;

async function request(token, method, path, body, keepalive = false) {
  const response = await fetch(`v1/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    keepalive,
    signal: keepalive ? null : AbortSignal.timeout(30_000),
  });
  if (response.ok) return response.json();
  if (response.status === 401 && session) signOut("Your token was revoked. Sign in with a new one.");
  else if (response.status < 500 && response.status !== 429) {
    throw new Refusal((await response.json()).detail, response.status);
  }
  throw new Error(`the gateway answered ${response.status}`);
}

export const call = (...parts) => request(session.token, ...parts);

export const explained = (error) =>
  error instanceof Refusal ? `Refused: ${error.message}.` : "The gateway is not available.";

export const isSignedIn = () => kept(SESSION, null) !== null;

/** The sign-in form shows the `reason`. */
export function signOut(reason = "") {
  keep("reason", reason);
  keep(SESSION, null);
  location.reload();
}

/** Resolves with `{agent, person}` once someone has given a token with this role. */
export async function signIn(role, title) {
  session = kept(SESSION, null) ?? (await ask(role, title));
  keep(SESSION, session);
  byId("who").textContent = `${session.person} · ${session.agent ?? role}`;
  byId("page").hidden = byId("leave").hidden = false;
  return session;
}

function ask(role, title) {
  const name = element("input", { required: true, maxLength: 256, autocomplete: "username" });
  const secret = element("input", { required: true, type: "password" });
  const problem = element("p", { role: "alert" }, kept("reason", ""));
  const form = element(
    "form",
    { id: "sign-in", className: "card" },
    element("h1", {}, title),
    element("label", {}, "Your name", name),
    element("label", {}, "Token", secret),
    problem,
    element("button", { className: "primary" }, "Sign in"),
  );
  name.value = localStorage.getItem("person") ?? "";
  document.body.append(form);
  (name.value ? secret : name).focus();
  return new Promise((resolve) => {
    form.onsubmit = async (event) => {
      event.preventDefault();
      const token = secret.value.normalize("NFKC").trim();
      try {
        if (!name.value.trim()) throw new Refusal("a name is needed");
        if (!/^\w+$/.test(token)) throw new Refusal("that is not a token");
        const me = await request(token, "GET", "me");
        if (me.role !== role) throw new Refusal(`this page needs an ${role} token`);
        localStorage.setItem("person", name.value);
        form.remove();
        resolve({ token, agent: me.agent, person: me.person ?? name.value.trim() });
      } catch (error) {
        problem.textContent = explained(error);
      }
    };
  });
}
