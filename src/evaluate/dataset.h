// The data that models are scored on. Files are only listed here, so that memory hardly grows with their number.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "evaluate/coco.h"
#include "media/npy.h"

namespace edgewise {

struct DatasetOptions {
  std::string images;  ///< Where the files that a CSV or COCO's JSON names are. Default: beside it.
  bool raw = false;    ///< Files of no known format are inputs too.
};

struct Dataset {
  std::vector<std::string> files;
  std::vector<NamedArray> arrays;  ///< In place of files. Their first axis counts the inputs.
  std::vector<std::string> classes;
  std::vector<int32_t> labels;  ///< For each input, an index into `classes`. Empty if there are none.
  std::optional<CocoAnnotations> annotations;
  std::vector<std::string> skipped;  ///< What looked like an input and cannot be one, each with the reason.
  int64_t strays = 0;                ///< Other files that lay among the inputs.

  size_t size() const { return arrays.empty() ? files.size() : arrays.front().second.shape().front(); }
  /// A path, or "row 7".
  std::string name(size_t index) const;
  /// A view of one input's part of an array.
  Tensor row(size_t array, size_t index) const;
  /// Gives the next input a label.
  void add_label(const std::string& name);

 private:
  std::map<std::string, int32_t> class_places_;
};

/// A folder, with a folder for each class or without; a CSV of files and labels; COCO's JSON; or a .npy or .npz file.
/// Throws, naming the path, if it holds no input or could be misread.
Dataset read_dataset(const std::string& path, const DatasetOptions& options);

/// The labels, as numbers or one-hot rows, are the array whose name starts with "y", "label", "target" or "class", or
/// else the second of two without names.
Dataset dataset_of_arrays(std::vector<NamedArray> arrays);

/// Whether a file that lies in a folder is meant as an input, by its content or its name. It may still be unreadable.
bool is_meant_as_input(const std::string& path, bool raw);

}  // namespace edgewise
