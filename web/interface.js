// The JavaScript interface. It is built into the module's own scope, and so sees its memory, files and exports.

/** By edgewise_type. float16 values are given as their bits, and complex ones as pairs. */
const elementTypes = [
  ["float32", Float32Array], ["float16", Uint16Array], ["float64", Float64Array], ["int8", Int8Array],
  ["uint8", Uint8Array], ["int16", Int16Array], ["uint16", Uint16Array], ["int32", Int32Array],
  ["uint32", Uint32Array], ["int64", BigInt64Array], ["uint64", BigUint64Array], ["bool", Uint8Array],
  ["complex64", Float32Array],
];

/** @typedef {{name: string, type: string, shape: number[], scales: number[], zeroPoints: number[]}} TensorInfo */
/** @typedef {TensorInfo & {data: ArrayBufferView}} Tensor */

/** @param {number} status */
function checkStatus(status) {
  if (status !== 0) throw new Error(UTF8ToString(_edgewise_last_error()));
}

/**
 * @param {ArrayBuffer | ArrayBufferView} data
 * @returns {Uint8Array}
 */
function bytesOf(data) {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw new TypeError("a file's content is an ArrayBuffer or a typed array");
}

/**
 * Calls `work` with the address of a copy of the data.
 * @template T
 * @param {ArrayBuffer | ArrayBufferView} data
 * @param {(address: number) => T} work
 * @returns {T}
 */
function withCopy(data, work) {
  const bytes = bytesOf(data);
  const address = _malloc(Math.max(bytes.length, 1)) >>> 0;
  if (address === 0) throw new Error(`out of memory: cannot allocate ${bytes.length} bytes`);
  try {
    HEAPU8.set(bytes, address);
    return work(address);
  } finally {
    _free(address);
  }
}

/**
 * The pointer that a function of the C API leaves in its last argument.
 * @param {(place: number) => number} call
 * @returns {number}
 */
function resultOf(call) {
  return withCopy(new Uint32Array(1), (place) => {
    checkStatus(call(place));
    return HEAPU32[place / 4];
  });
}

/**
 * Its data is a view, which lasts only until the next call into the module.
 * @param {number} address of an edgewise_tensor
 * @returns {Tensor}
 */
function viewTensor(address) {
  const [name, type, rank, shape, data, bytes, pairs, scales, zeroPoints] = new Uint32Array(HEAPU8.buffer, address, 9);
  const [typeName, Values] = elementTypes[type];
  return {
    name: UTF8ToString(name),
    type: typeName,
    shape: Array.from(new BigInt64Array(HEAPU8.buffer, shape, rank), Number),
    scales: Array.from(new Float32Array(HEAPU8.buffer, scales, pairs)),
    zeroPoints: Array.from(new Int32Array(HEAPU8.buffer, zeroPoints, pairs)),
    data: new Values(HEAPU8.buffer, data, bytes / Values.BYTES_PER_ELEMENT),
  };
}

/** A loaded model with its working memory. JavaScript cannot free that by itself: call `close`. */
function Session(/** @type {ArrayBuffer | ArrayBufferView} */ model, /** @type {Object<string, *>} */ options = {}) {
  const size = bytesOf(model).length;
  const loaded = withCopy(model, (bytes) => resultOf((place) => _edgewise_model_from_bytes(bytes, size, place)));
  const textOf = (value) => String(typeof value === "boolean" ? Number(value) : value);
  const texts = Object.entries(options).flatMap((pair) => pair.map((part) => stringToNewUTF8(textOf(part))));
  let handle;
  try {
    handle = withCopy(Uint32Array.from(texts), (pairs) =>
      resultOf((place) => _edgewise_session_create(loaded, pairs, texts.length / 2, place)));
  } finally {
    texts.forEach((text) => _free(text));
    _edgewise_model_free(loaded);
  }

  const open = () => {
    if (handle === 0) throw new Error("the session is closed");
    return handle;
  };
  const input = (index) => viewTensor(resultOf((place) => _edgewise_session_input(open(), index, place)));
  const output = (index) => viewTensor(resultOf((place) => _edgewise_session_output(open(), index, place)));

  /** @type {TensorInfo[]} A free dimension shows as 1. */
  this.inputs = Array.from({ length: _edgewise_session_input_count(handle) }, (_, index) => {
    const { data, ...info } = input(index);
    return info;
  });

  const fill = (index, given) => {
    const { data: values, shape } = ArrayBuffer.isView(given) ? { data: given } : given ?? {};
    if (shape !== undefined && String(shape) !== String(input(index).shape)) {
      withCopy(BigInt64Array.from(shape, BigInt), (lengths) =>
        checkStatus(_edgewise_session_resize_input(handle, index, lengths, shape.length)));
    }
    const tensor = input(index);
    const wanted = tensor.data.constructor.name;
    if (values?.[Symbol.toStringTag]?.replace("Clamped", "") !== wanted || values.length !== tensor.data.length) {
      throw new TypeError(`the input '${tensor.name}' is ${tensor.type} [${tensor.shape}]: ` +
                          `give a ${wanted} of ${tensor.data.length} values`);
    }
    tensor.data.set(values);
  };

  /**
   * @param {...(ArrayBufferView | {data: ArrayBufferView, shape: number[]})} inputs in the model's order
   * @returns {Tensor[]} copies of the outputs
   */
  this.run = (...inputs) => {
    if (inputs.length !== this.inputs.length)
      throw new TypeError(`the model takes ${this.inputs.length} inputs, not ${inputs.length}`);
    inputs.forEach((given, index) => fill(index, given));
    checkStatus(_edgewise_session_run(open()));
    return Array.from({ length: _edgewise_session_output_count(handle) }, (_, index) => {
      const tensor = output(index);
      return { ...tensor, data: tensor.data.slice() };
    });
  };
  this.resetState = () => checkStatus(_edgewise_session_reset_state(open()));
  this.close = () => {
    _edgewise_session_free(handle);
    handle = 0;
  };
}

/**
 * Empties a folder of the module's own file system.
 * @param {string} folder
 * @returns {[string, Uint8Array][]} each file's path, below the working folder, and its content
 */
function takeFiles(folder) {
  return FS.readdir(folder).filter((name) => name !== "." && name !== "..").flatMap((name) => {
    const path = folder === "." ? name : `${folder}/${name}`;
    const isFolder = FS.isDir(FS.stat(path).mode);
    const files = isFolder ? takeFiles(path) : [[path, FS.readFile(path)]];
    isFolder ? FS.rmdir(path) : FS.unlink(path);
    return files;
  });
}

const printed = { stdout: "", stderr: "" };
Module["print"] = (line) => (printed.stdout += `${line}\n`);
Module["printErr"] = (line) => (printed.stderr += `${line}\n`);
Module["stdin"] = () => null;

/**
 * Runs the edgewise command in a new folder that holds `files`. The result's are those that it added.
 * @param {string[]} words
 * @param {Object<string, ArrayBuffer | ArrayBufferView>} files
 * @returns {{status: number, stdout: string, stderr: string, files: Object<string, Uint8Array>}}
 */
function command(words, files = {}) {
  FS.mkdirTree("/work");
  FS.chdir("/work");
  Object.assign(printed, { stdout: "", stderr: "" });
  const texts = ["edgewise", ...words].map((word) => stringToNewUTF8(String(word)));
  try {
    for (const [path, content] of Object.entries(files)) {
      FS.mkdirTree(PATH.dirname(PATH.join2("/work", path)));
      FS.writeFile(path, bytesOf(content));
    }
    const status = withCopy(Uint32Array.from([...texts, 0]), (list) => _main(texts.length, list));
    const added = takeFiles(".").filter(([path]) => !Object.hasOwn(files, path));
    return { status, ...printed, files: Object.fromEntries(added) };
  } finally {
    texts.forEach((text) => _free(text));
    takeFiles(".");
  }
}

Module["Session"] = Session;
Module["command"] = command;
Module["version"] = () => UTF8ToString(_edgewise_version());
