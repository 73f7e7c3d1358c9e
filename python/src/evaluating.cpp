#include "python/src/evaluating.h"

#include <sstream>

#include "base/os/path.h"
#include "cli/evaluate/eval.h"
#include "python/src/gil.h"
#include "python/src/model_handle.h"

namespace edgewise::python {
namespace {

std::string path_in(nb::handle path) { return nb::cast<nb::bytes>(path).c_str(); }

/// `data` is a path, or a list of pairs of a name and an array.
std::optional<Dataset> arrays_in(nb::handle data) {
  if (nb::isinstance<nb::bytes>(data)) return std::nullopt;
  std::vector<NamedArray> arrays;
  for (const nb::handle pair : data) arrays.emplace_back(bytes_of(nb::str(pair[0])), tensor_from(pair[1]));
  require_input(!arrays.empty(), "the data holds no array");
  return dataset_of_arrays(std::move(arrays));
}

nb::str evaluate_models(const nb::list& models, nb::handle data, const nb::list& flags, nb::handle label_names,
                        nb::handle progress) try {
  cli::EvalOptions options;
  cli::Parser parser("eval", "", "");
  options.add_flags(parser);
  std::vector<std::string> words;
  for (const nb::handle flag : flags) words.push_back(path_in(flag));
  std::ostringstream messages;
  parser.parse(words, messages);

  std::vector<cli::ScoredModel> scored;
  for (const nb::handle model : models) {
    const std::shared_ptr<const LoadedModel> loaded = nb::cast<const ModelHandle&>(model).loaded;
    scored.push_back({loaded->name(), loaded, options.model, options.inputs});
  }
  cli::ScoringOptions scoring{label_names.is_none() ? cli::read_labels(options.data.labels)
                                                    : LabelFile("the list", bytes_of(nb::str(label_names)))};
  scoring.progress = [&](size_t done, size_t total) {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(done, total);
  };
  std::optional<Dataset> arrays = arrays_in(data);
  const std::string path = arrays ? "" : path_in(data);
  return text_of(without_gil([&] {
    const Dataset dataset =
        arrays ? options.data.prepared(std::move(*arrays)) : options.data.read(path, options.inputs);
    return cli::score_models(scored, dataset, scoring, messages).dump();
  }));
} catch (const cli::UsageError& error) {
  fail(ErrorKind::InvalidArgument, "{}", error.what());
}

}  // namespace

void bind_evaluating(nb::module_& module) {
  module.def("evaluate", evaluate_models, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
}

}  // namespace edgewise::python
