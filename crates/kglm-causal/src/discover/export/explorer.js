// A drawn causal graph with a threshold, a search, zoom, and each edge's sentences.

/**
 * @typedef {{sentence: string, document: string, pmid: ?string, year: ?number, supports: boolean,
 *   probability: ?number, reviewed: boolean}} Evidence
 * @typedef {{source: string, target: string, probability: number, directed: boolean, required: boolean,
 *   evidence: Evidence[], paths: string[]}} CausalEdge
 */

/**
 * Makes an element. Strings among its children stay text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {object} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * A drawing in a frame that can be dragged, scrolled and zoomed.
 * @param {string} svg
 */
function framed(svg) {
  const picture = /** @type {SVGSVGElement} */ (
    document.importNode(new DOMParser().parseFromString(svg, "image/svg+xml").querySelector("svg") ?? make("p"), true)
  );
  const { width, height } = picture.viewBox.baseVal;
  const frame = make("div", { className: "frame", tabIndex: 0, ariaLabel: "Drawing" }, picture);
  let scale = 1;
  /** @param {number} next */
  const zoom = (next) => {
    const [x, y] = [frame.scrollLeft + frame.clientWidth / 2, frame.scrollTop + frame.clientHeight / 2];
    picture.setAttribute("width", `${width * next}`);
    picture.setAttribute("height", `${height * next}`);
    frame.scrollTo((x * next) / scale - frame.clientWidth / 2, (y * next) / scale - frame.clientHeight / 2);
    scale = next;
  };
  const whole = () => Math.min(1.2, (frame.clientWidth - 4) / width, (innerHeight * 0.8 - 4) / height);
  frame.onpointermove = (event) => {
    if (event.buttons === 1 && event.pointerType === "mouse") frame.scrollBy(-event.movementX, -event.movementY);
  };
  const buttons = make(
    "span",
    { className: "zoom" },
    make("button", { type: "button", ariaLabel: "Zoom out", onclick: () => zoom(scale / 1.3) }, "−"),
    make("button", { type: "button", ariaLabel: "Zoom in", onclick: () => zoom(scale * 1.3) }, "+"),
    make("button", { type: "button", onclick: () => zoom(whole()) }, "Fit"),
  );
  // Smaller than this, labels can't be read, so a large graph begins at its centre.
  const begin = new ResizeObserver(() => {
    if (!frame.clientWidth) return;
    begin.disconnect();
    zoom(Math.max(whole(), 0.7));
    frame.scrollTo((frame.scrollWidth - frame.clientWidth) / 2, (frame.scrollHeight - frame.clientHeight) / 2);
  });
  begin.observe(frame);
  return { picture, frame, buttons };
}

/** @param {CausalEdge} edge */
function edgeName(edge) {
  return `${edge.source} ${edge.directed ? "→" : "–"} ${edge.target}`;
}

/** @param {Evidence} evidence */
function quotation(evidence) {
  const isLinked = /^\d+$/.test(evidence.pmid ?? "");
  const href = `https://pubmed.ncbi.nlm.nih.gov/${evidence.pmid}/`;
  const source = isLinked ? make("a", { href, rel: "noreferrer" }, `PMID ${evidence.pmid}`) : evidence.document;
  const sureness = evidence.reviewed ? "reviewed" : evidence.probability?.toFixed(2);
  const stance = evidence.supports ? `Supports (${sureness})` : "Contradicts";
  const footer = make("footer", {}, `${stance} · `, source, evidence.year ? `, ${evidence.year}` : "");
  return make("blockquote", { className: evidence.supports ? "supports" : "contradicts" }, evidence.sentence, footer);
}

/**
 * @param {HTMLElement} root
 * @param {{edges: CausalEdge[]}} graph
 * @param {string} svg
 */
function explore(root, { edges }, svg) {
  if (!edges.length) return root.replaceChildren(make("p", {}, "No sentence was judged to state a cause."));
  const { picture, frame, buttons } = framed(svg);
  const arrows = [...picture.querySelectorAll(".edge")];
  const boxes = [...picture.querySelectorAll(".node")];
  /** @param {Element} box */
  const nameOf = (box) => box.getAttribute("data-name") ?? "";
  const slider = make("input", { type: "range", min: "0", max: "1", step: "0.01", value: "0" });
  const search = make("input", { type: "search", placeholder: "Find a variable", ariaLabel: "Find a variable" });
  const count = make("output");
  const details = make("section", { ariaLive: "polite" }, make("p", {}, "Choose an arrow to read its sentences."));

  /** @param {number} chosen */
  const show = (chosen) => {
    const edge = edges[chosen];
    arrows.forEach((arrow, at) => arrow.classList.toggle("chosen", at === chosen));
    const summary = edge.required ? "Required by you" : `Probability ${edge.probability.toFixed(2)}`;
    const paths = edge.paths.map((path) => make("p", { className: "path" }, path));
    details.replaceChildren(make("h2", {}, edgeName(edge)), make("p", {}, summary), ...edge.evidence.map(quotation), ...paths);
    details.scrollIntoView({ block: "nearest" });
  };
  const items = edges.map((edge, at) => {
    arrows[at].addEventListener("click", () => show(at));
    const onclick = () => {
      arrows[at].scrollIntoView({ block: "nearest", inline: "center" });
      show(at);
    };
    return make("li", {}, make("button", { type: "button", onclick }, edgeName(edge), make("span", {}, edge.probability.toFixed(2))));
  });
  const filter = () => {
    const wanted = search.value.trim().toLowerCase();
    const [shown, lit] = [new Set(), new Set()];
    edges.forEach((edge, at) => {
      const ends = [edge.source, edge.target];
      const isShown = edge.probability >= slider.valueAsNumber;
      const isLit = isShown && ends.some((name) => name.toLowerCase().includes(wanted));
      arrows[at].classList.toggle("gone", !isShown);
      arrows[at].classList.toggle("faint", !isLit);
      items[at].hidden = !isLit;
      if (isShown) ends.forEach((name) => shown.add(name));
      if (isLit) ends.forEach((name) => lit.add(name));
    });
    for (const box of boxes) {
      box.classList.toggle("gone", !shown.has(nameOf(box)));
      box.classList.toggle("faint", !lit.has(nameOf(box)));
    }
    count.value = `${slider.valueAsNumber.toFixed(2)}: ${items.filter((item) => !item.hidden).length} of ${edges.length} edges`;
  };
  slider.addEventListener("input", filter);
  search.oninput = () => {
    filter();
    const wanted = search.value.trim().toLowerCase();
    if (wanted) boxes.find((box) => nameOf(box).toLowerCase().includes(wanted))?.scrollIntoView({ block: "nearest", inline: "center" });
  };
  for (const box of boxes) {
    box.addEventListener("click", () => {
      search.value = search.value === nameOf(box) ? "" : nameOf(box);
      filter();
    });
  }
  filter();
  const controls = make("div", { className: "controls" }, make("label", {}, "Threshold ", slider), count, search, buttons);
  const note = make("p", { className: "path" }, "A model read these from the text, and some will be wrong. A dashed arrow is denied by some sentence.");
  root.replaceChildren(make("div", { className: "explorer" }, controls, frame, make("aside", {}, details, make("ul", {}, ...items), note)));
}
