// How test cases are laid out in folders.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise::compat::test_runner {

struct Case {
  std::string name;  ///< Its folder's, less a leading "test_".
  std::string folder;
  std::string model;
  std::vector<std::string> data_sets;  ///< Every folder beside the model.
};

/// A case for each .onnx or .ort file in or under the folders, in order. Throws if one cannot be read.
std::vector<Case> find_cases(const std::vector<std::string>& folders);

/// The paths of a data set's files named `side`_NUMBER.pb, by number.
std::map<size_t, std::string> tensor_files(const std::string& data_set, std::string_view side);

}  // namespace edgewise::compat::test_runner
