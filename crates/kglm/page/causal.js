// The Causal view.

const MODEL_WAIT = "Working… The first time, the server may have to download a model.";

/** @param {AbortSignal} signal */
async function judgementView(signal) {
  const [sentence, e1, e2] = ["sentence", "e1", "e2"].map((id) => field(id).value.trim());
  const judged = await api("judge", { sentence, e1, e2 }, signal);
  const drawn = await api("draw", { pair: [e1, e2], sentence }, signal);
  const [cause, effect] = judged.direction === "e2->e1" ? [judged.e2, judged.e1] : [judged.e1, judged.e2];
  const verdict = !judged.causal ? "Not causal" : judged.direction ? `Causal: ${cause} → ${effect}` : "Causal";
  const card = make(
    "div",
    { className: "card" },
    make("strong", {}, verdict),
    make("p", {}, make("meter", { value: judged.probability }), ` Probability of a causal relation: ${judged.probability.toFixed(2)}`),
    make("p", { className: "quiet" }, judged.trained ? "A small model judged this, and may be wrong." : "The model had no labelled examples, so take this as a rough guide."),
  );
  const prompt = make("details", {}, make("summary", {}, "The exact prompt"), make("pre", {}, judged.prompt ?? "This pair was judged without a language model."));
  /** @param {{name: string, matches: {label: string, type: ?string}[]}} link */
  const linked = ({ name, matches: [best] }) => `“${name}” ${best ? `is ${best.label}${best.type ? ` (${best.type})` : ""}` : "is not in the graph"}.`;
  const picture = drawn.svg ? [framed(drawn.svg)].flatMap(({ frame, buttons }) => [make("div", { className: "row" }, buttons), frame]) : [];
  return [card, prompt, make("p", {}, `${linked(drawn.e1)} ${linked(drawn.e2)}`), ...picture];
}

/** @param {AbortSignal} signal */
async function causesView(signal) {
  const variables = field("variables").value.split(";").filter((name) => name.trim());
  const graph = await api("discover", { text: field("text").value, variables }, signal);
  const place = make("div");
  explore(place, graph, graph.svg);
  return [place];
}

function setUpCausal() {
  for (const id of ["e1", "e2"]) {
    field(`mark-${id}`).onclick = () => {
      const { value, selectionStart, selectionEnd } = field("sentence");
      field(id).value = value.slice(selectionStart ?? 0, selectionEnd ?? 0).trim() || field(id).value;
    };
  }
  for (const [form, place, view] of /** @type {const} */ ([["pair-form", "judgement", judgementView], ["text-form", "causes", causesView]])) {
    field(form).onsubmit = (event) => {
      event.preventDefault();
      fill(field(place), view, MODEL_WAIT);
    };
  }
}
