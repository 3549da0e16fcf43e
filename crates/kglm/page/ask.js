// The Ask view.

/**
 * @typedef {{text: string, href?: string}} Cell
 * @typedef {{boolean?: boolean, head: {vars?: string[]}, partial?: boolean,
 *   results?: {bindings: Record<string, {type: string, value: string}>[]}}} Results
 * @typedef {{text: string, role: string, label: string, type: ?string, ids: string[], guessed: boolean}} Linked
 * @typedef {{reading: ?string, sparql: string, outcome: string}} Candidate
 */

/** More rows would make the page slow. The download has them all. */
const ROWS_SHOWN = 1000;

/** @type {Promise<{questions: string[], feedback: boolean}> | undefined} */
let aboutServer;

function about() {
  return (aboutServer ??= api("about"));
}

/** @param {string} text */
function csvCell(text) {
  const isFormula = /^\s*[=+\-@]./s.test(text) && Number.isNaN(Number(text));
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/**
 * A table that can be sorted and downloaded.
 * @param {string[]} columns
 * @param {Cell[][]} rows
 */
function table(columns, rows) {
  const body = make("tbody");
  /** @param {Cell} cell */
  const shown = ({ text, href }) => make("td", {}, href ? make("a", { href, rel: "noreferrer", target: "_blank" }, text) : text);
  const draw = () => body.replaceChildren(...rows.slice(0, ROWS_SHOWN).map((row) => make("tr", {}, ...row.map(shown))));
  const heads = columns.map((name, at) => {
    const onclick = () => {
      const sign = heads[at].ariaSort === "ascending" ? -1 : 1;
      heads.forEach((head, own) => (head.ariaSort = own !== at ? null : sign > 0 ? "ascending" : "descending"));
      rows.sort((a, b) => sign * (Number(a[at].text) - Number(b[at].text) || a[at].text.localeCompare(b[at].text)));
      draw();
    };
    return make("th", { scope: "col" }, make("button", { type: "button", title: "Sort", onclick }, name));
  });
  const download = () => {
    const lines = [columns, ...rows.map((row) => row.map((cell) => cell.text))].map((row) => row.map(csvCell).join(","));
    // The byte-order mark makes Excel read UTF-8.
    const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
    make("a", { href, download: "answer.csv" }).click();
  };
  draw();
  const count = `${rows.length} row${rows.length === 1 ? "" : "s"}${rows.length > ROWS_SHOWN ? `; ${ROWS_SHOWN} shown` : ""}`;
  return [
    make("div", { className: "scroll", tabIndex: 0 }, make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body)),
    make("div", { className: "row" }, make("span", { className: "quiet" }, count), make("button", { onclick: download }, "Download CSV")),
  ];
}

/**
 * @param {Results} results
 * @param {Record<string, string>} labels
 */
function resultsView(results, labels) {
  if (results.boolean !== undefined) return [make("h2", {}, results.boolean ? "Yes" : "No")];
  const [columns, bindings] = [results.head.vars ?? [], results.results?.bindings ?? []];
  if (!bindings.length) return [make("p", {}, "The graph has nothing that fits.")];
  const rows = bindings.map((row) =>
    columns.map((name) => {
      const { type, value } = Object.hasOwn(row, name) ? row[name] : { type: "", value: "" };
      return type === "uri" ? { text: labels[value] ?? value, href: /^https?:/.test(value) ? value : undefined } : { text: value };
    }),
  );
  const warning = results.partial ? [make("div", { className: "card problem" }, "This is only a part of the answer: it was cut at a limit.")] : [];
  return [...warning, ...table(columns, rows)];
}

/**
 * @param {string} question
 * @param {Record<string, string>} pins
 */
function goTo(question, pins = {}) {
  const parameters = new URLSearchParams([["q", question], ...Object.entries(pins).map(([name, id]) => [`pin.${name}`, id])]);
  if (location.hash === `#ask?${parameters}`) showQuestion(parameters);
  else location.hash = `ask?${parameters}`;
}

/**
 * @param {string} title
 * @param {string[]} questions
 */
function offered(title, questions) {
  const chips = questions.map((question) => make("button", { className: "chip", onclick: () => goTo(question) }, question));
  return chips.length ? [make("p", { className: "quiet" }, title), make("div", { className: "row" }, ...chips)] : [];
}

/**
 * What each name was taken for. An entity's chip opens its other meanings.
 * @param {Linked[]} links
 * @param {(name: string, id: string) => void} pin
 */
function linksView(links, pin) {
  const others = make("div", { className: "row" });
  /** @param {Linked} link */
  const meanings = async (link) => {
    /** @type {{matches: {id: string, label: string, type: ?string, kind: string}[]}} */
    const { matches } = await api("link", { name: link.text });
    const rest = matches.filter((own) => own.kind === "entity" && !(link.ids.length === 1 && link.ids[0] === own.id));
    const chips = rest.map((own) => make("button", { className: "chip", title: own.id, onclick: () => pin(link.text, own.id) }, `${own.label} (${own.type ?? own.id})`));
    return [chips.length ? `“${link.text}” could also be:` : `The graph has no other “${link.text}”.`, ...chips];
  };
  const chips = links.map((link) => {
    const text = `“${link.text}” ${link.guessed ? "≈" : "="} ${link.label}${link.type ? ` (${link.type})` : ""}`;
    if (link.role !== "entity") return make("span", { className: "quiet" }, text);
    return make("button", { className: "chip", title: "Choose another meaning", onclick: () => fill(others, () => meanings(link)) }, `${text} ▾`);
  });
  return [make("div", { className: "row" }, ...chips), others];
}

/**
 * A reading, its rows, and what can be done with them.
 * @param {string} question
 * @param {{sparql: string, reading: string, results: Results, labels: Record<string, string>}} shown
 * @param {Node[]} links
 * @param {Candidate[]} candidates
 * @returns {Promise<Node[]>}
 */
async function answerView(question, { sparql, reading, results, labels }, links, candidates) {
  const problem = make("div");
  /** @param {string} query */
  const run = (query) =>
    fill(problem, async (signal) => {
      const ran = await api("query", { sparql: query }, signal);
      field("answer").replaceChildren(...(await answerView(question, { ...ran, sparql: query, results: ran }, [], candidates)));
      return [];
    });
  const editor = make("textarea", { className: "code", rows: 10, value: sparql, spellcheck: false, ariaLabel: "SPARQL query" });
  const query = make("details", {}, make("summary", {}, "The query"), editor, make("button", { onclick: () => run(editor.value) }, "Run this query"));
  const readings = new Map(candidates.filter((own) => own.reading && own.reading !== reading).map((own) => [own.reading ?? "", own]));
  const choices = [...readings].slice(0, 5).map(([text, own]) => make("p", {}, make("button", { className: "chip", onclick: () => run(own.sparql) }, text)));
  const others = choices.length ? [make("details", {}, make("summary", {}, "Other readings"), ...choices)] : [];

  const verdicts = make("div", { className: "row" });
  /** @param {boolean} right */
  const tell = (right) => fill(verdicts, () => api("feedback", { question, sparql, right }).then(() => ["Thank you. The steward will see it."]));
  if ((await about()).feedback) {
    verdicts.append(make("button", { onclick: () => tell(true) }, "This is right"), make("button", { onclick: () => tell(false) }, "This is wrong"));
  }
  const card = make("div", { className: "card" }, make("p", { className: "quiet" }, "Check that this is what you meant:"), make("strong", {}, reading));
  const share = make("p", { className: "quiet" }, make("a", { href: location.hash }, "Link to this question"));
  return [card, ...links, ...resultsView(results, labels), verdicts, ...others, query, problem, share];
}

/** @param {URLSearchParams} parameters */
function showQuestion(parameters) {
  const question = parameters.get("q") ?? "";
  const pins = Object.fromEntries([...parameters].filter(([key]) => key.startsWith("pin.")).map(([key, id]) => [key.slice(4), id]));
  field("question").value = question;
  fill(field("answer"), async (signal) => {
    const { questions, feedback } = await about();
    const kept = feedback ? [make("p", { className: "quiet" }, "Declined questions and your verdicts are kept, for the steward to improve the answers.")] : [];
    if (!question) return [...offered("Or start from one of these:", questions), ...kept];
    const answer = await api("ask", { question, pins }, signal);
    const links = linksView(answer.links, (name, id) => goTo(question, { ...pins, [name]: id }));
    if (answer.status === "declined") {
      const card = make("div", { className: "card problem" }, make("strong", {}, "I can't answer that."), make("p", {}, answer.reason));
      return [card, ...links, ...offered("These have answers:", answer.suggestions.length ? answer.suggestions : questions), ...kept];
    }
    const notes = answer.notes.map((/** @type {string} */ note) => make("p", { className: "quiet" }, note));
    const sound = answer.candidates.filter((/** @type {Candidate} */ own) => /^(\d+ rows?|yes|no|not run)$/.test(own.outcome));
    return answerView(question, answer, [...links, ...notes], sound);
  });
}

function setUpAsk() {
  const question = field("question");
  field("ask-form").onsubmit = (event) => {
    event.preventDefault();
    clearTimeout(pause);
    field("completions").replaceChildren();
    goTo(question.value.trim());
  };
  const complete = async () => {
    const { completions } = await api("complete", { name: question.value }).catch(() => ({ completions: [] }));
    field("completions").replaceChildren(...completions.map((/** @type {string} */ value) => make("option", { value })));
  };
  let pause = 0;
  question.oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(complete, 150);
  };
}
