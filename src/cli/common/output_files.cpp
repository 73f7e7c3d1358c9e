#include "cli/common/output_files.h"

#include <cctype>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "cli/common/text.h"
#include "media/npy.h"

namespace edgewise::cli {
namespace {

std::string safe_stem(std::string name) {
  constexpr size_t kLongest = 120;
  if (name.size() > kLongest) name.erase(0, name.size() - kLongest);  // Long names differ at their ends.
  for (char& letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '.' && letter != '-') letter = '_';
  }
  name.erase(0, name.find_first_not_of("._-"));
  return name.empty() ? "output" : name;
}

}  // namespace

std::vector<std::string> safe_file_names(std::span<const TensorInfo> outputs) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const TensorInfo& output : outputs) {
    std::string stem = safe_stem(output.name);
    while (!taken.insert(lower_case(stem)).second) stem += fmt::format("_{}", names.size());
    names.push_back(stem + ".npy");
  }
  return names;
}

std::vector<std::string> save_outputs(const std::string& folder, std::span<const TensorInfo> outputs,
                                      std::span<const Tensor* const> values) {
  make_folder(folder);
  std::vector<std::string> paths = safe_file_names(outputs);
  for (size_t i = 0; i < paths.size(); ++i) {
    paths[i] = folder + (folder.ends_with('/') ? "" : "/") + paths[i];
    write_text_file(paths[i], encode_npy(*values[i]));
  }
  return paths;
}

}  // namespace edgewise::cli
