// The page. The engine runs in a worker, so that a slow model leaves the page responsive and can be abandoned.
"use strict";

/** @type {(id: string) => HTMLElement} */
const element = (id) => document.getElementById(id);

/** @type {{model?: File, input?: File, labels?: File}} */
const chosen = {};
/** @type {Map<string, File>} What lies beside a model: its weights, or its configuration. */
const companions = new Map();
/** @type {Worker | undefined} */
let worker;

/** The worker's whole program, after the engine's. It posts each result as it has it. */
function serve() {
  onmessage = async ({ data: { chosen, companions, scaling } }) => {
    try {
      const edgewise = await loadEdgewise();
      const files = {};
      const add = async (folder, file) => {
        files[`${folder}/${file.name}`] = await file.arrayBuffer();
        return `${folder}/${file.name}`;
      };
      for (const file of companions) await add("model", file);
      const words = [await add("model", chosen.model)];
      if (chosen.input) words.push(await add("input", chosen.input));
      if (scaling) words.push("--normalize", scaling);
      const call = (...all) => {
        const result = edgewise.command(all, files);
        if (result.status !== 0) throw new Error(result.stderr.replaceAll("edgewise: ", ""));
        return result;
      };

      if (chosen.input) {
        const run = ["run", ...words, ...(chosen.labels ? ["--labels", await add("labels", chosen.labels)] : [])];
        const drawn = edgewise.command([...run, "--draw", "drawn.png"], files);  // Only boxes and masks can be.
        const { stdout, stderr } = drawn.status === 0 ? drawn : call(...run);
        postMessage({ answer: stderr + stdout.replace("\nWrote\n  drawn.png\n", ""), drawing: drawn.files["drawn.png"] });
      }
      postMessage({ bench: JSON.parse(call("bench", ...words, "--profile", "--json").stdout) });
    } catch (error) {
      postMessage({ failure: error.message });
    }
  };
}
const workerSource = URL.createObjectURL(new Blob([element("engine").textContent, `\n(${serve})();`]));

/**
 * @param {string} text
 * @param {boolean} failed
 */
function showStatus(text, failed = false) {
  element("status").textContent = text;
  element("status").classList.toggle("failed", failed);
}

/**
 * @param {string} text
 * @param {Uint8Array | undefined} drawing
 */
function showAnswer(text, drawing) {
  const picture = element("picture");
  URL.revokeObjectURL(picture.src);
  picture.hidden = !drawing && !chosen.input.type.startsWith("image/");
  picture.src = URL.createObjectURL(drawing ? new Blob([drawing], { type: "image/png" }) : chosen.input);
  element("text").textContent = text;
  element("result").hidden = false;
  showStatus("Measuring…");
}

/** @param {Object} bench the document of `edgewise bench --profile --json` */
function showProfile(bench) {
  const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
  element("summary").textContent =
    `${figure(bench.profile.total_ms)} ms a run, for ${figure(bench.multiply_adds / 1e6)} million multiply-adds. ` +
    `It starts in ${figure(bench.init_ms)} ms, and its tensors take ${figure(bench.arena_bytes / 1e6)} MB.`;
  element("steps").replaceChildren();
  for (const step of bench.profile.steps.sort((a, b) => b.ms - a.ms)) {
    const row = element("steps").insertRow();
    const output = step.outputs.map(({ type, shape }) => `${type} ${shape.join("×")}`).join(", ");
    const cells = [step.ms.toFixed(3), `${(100 * step.share).toFixed(1)}%`, step.op, output, step.kernel, step.nodes];
    for (const text of cells) Object.assign(row.insertCell(), { textContent: text, title: text });
    row.cells[1].append(Object.assign(document.createElement("meter"), { value: step.share }));
  }
  element("profile").hidden = false;
  showStatus(chosen.input ? "" : "Add a picture to see the model's answer.");
}

function start() {
  worker?.terminate();
  element("result").hidden = element("profile").hidden = true;
  if (!chosen.model) return showStatus("Add a model.");
  showStatus("Running…");
  worker = new Worker(workerSource);
  worker.onerror = (event) => showStatus(event.message, true);
  worker.onmessage = ({ data }) => {
    if ("answer" in data) showAnswer(data.answer, data.drawing);
    if ("bench" in data) showProfile(data.bench);
    if ("failure" in data) showStatus(data.failure, true);
  };
  worker.postMessage({ chosen, companions: [...companions.values()], scaling: element("scaling").value });
}

/** @param {FileList} files */
function take(files) {
  const isModel = (file) => /\.(tflite|lite|onnx|ort)$/i.test(file.name);
  if (chosen.model && [...files].some(isModel)) {  // What described the last model would mislead this one.
    companions.clear();
    delete chosen.labels;
    element("labels").textContent = element("scaling").value = "";
  }
  for (const file of files) {
    if (/(^(preprocessor_)?config\.json|[._]data(_\d+)?)$/i.test(file.name)) {
      companions.set(file.name, file);
      continue;
    }
    const role = isModel(file) ? "model" : /\.(txt|csv|json)$/i.test(file.name) ? "labels" : "input";
    chosen[role] = file;
    element(role).textContent = file.name;
  }
  start();
}

element("chooser").onchange = (event) => {
  take(event.target.files);
  event.target.value = "";
};
element("scaling").onchange = start;
ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
ondragleave = () => document.body.classList.remove("dragging");
ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  take(event.dataTransfer.files);
};
