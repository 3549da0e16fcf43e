// The API, the three views, and the address that says which is shown.

/** @param {string} id */
function field(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** @returns {Promise<void>} */
function askForToken() {
  const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("login"));
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve, reject) => {
    const closed = () => {
      if (dialog.returnValue !== "ok") return reject(new Error("This server needs a token. Reload the page to give it."));
      sessionStorage.setItem("token", field("token").value);
      resolve();
    };
    dialog.returnValue = "";
    dialog.addEventListener("close", closed, { once: true });
  });
}

/**
 * @param {string} operation
 * @param {object} [input]
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
async function api(operation, input, signal) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token ? { Authorization: `Bearer ${token}` } : {}) };
  const reply = await fetch(`api/${operation}`, { method: input ? "POST" : "GET", body: JSON.stringify(input), headers, signal });
  if (reply.status === 401) return askForToken().then(() => api(operation, input, signal));
  const result = await reply.json().catch(() => ({ error: `The server answered with status ${reply.status}.` }));
  if (!reply.ok) throw new Error(result.error);
  return result;
}

/** @type {WeakMap<HTMLElement, AbortController>} */
const running = new WeakMap();

/**
 * Fills a place with what some work gives, or with why it failed. Earlier work for that place is cancelled.
 * @param {HTMLElement} place
 * @param {(signal: AbortSignal) => Promise<(Node | string)[]>} work
 */
async function fill(place, work, waiting = "Working…") {
  running.get(place)?.abort();
  const controller = new AbortController();
  running.set(place, controller);
  place.replaceChildren(make("p", { className: "quiet" }, waiting));
  const failed = (/** @type {Error} */ error) => [make("div", { className: "card problem", role: "alert" }, error.message)];
  const content = await work(controller.signal).catch(failed);
  if (!controller.signal.aborted) place.replaceChildren(...content);
}

async function schemaView() {
  const [{ svg }, { links }] = [await api("draw", {}), await api("schema")];
  const { frame, buttons } = framed(svg);
  /** @param {{subject: string, property: string, object: string, triples: number}} link */
  const cells = (link) => [link.subject, link.property, link.object, `${link.triples}`].map((text) => ({ text }));
  const all = table(["kind", "relation or attribute", "value", "count"], links.map(cells));
  return [make("div", { className: "row" }, buttons), frame, make("h2", {}, "Relations and attributes"), ...all];
}

function route() {
  const [name, parameters] = location.hash.slice(1).split("?");
  const view = ["causal", "graph"].includes(name) ? name : "ask";
  for (const link of document.querySelectorAll("nav a")) {
    const own = link.getAttribute("href")?.slice(1);
    link.ariaCurrent = own === view ? "page" : null;
    field(`${own}-view`).hidden = own !== view;
  }
  if (view === "ask") showQuestion(new URLSearchParams(parameters));
  if (view === "graph") fill(field("schema"), schemaView);
}

setUpAsk();
setUpCausal();
addEventListener("hashchange", route);
route();
