#include "evaluate/dataset.h"

#include <algorithm>
#include <cmath>

#include "base/os/file.h"
#include "base/os/path.h"
#include "base/text.h"
#include "evaluate/file_table.h"
#include "evaluate/names.h"
#include "graph/types.h"
#include "media/file_kind.h"
#include "media/text_encoding.h"

namespace edgewise {
namespace {

/// The folder just below `top` that holds the file. Blank if it lies in `top` itself.
std::string class_folder(const std::string& file, const std::string& top) {
  const std::vector<std::string> inner = parts_of(relative_path(file, top));
  return inner.size() > 1 ? inner.front() : "";
}

Dataset dataset_of_folder(const std::string& folder, bool raw) {
  Dataset data;
  data.files = files_under(folder);
  data.strays = static_cast<int64_t>(
      std::erase_if(data.files, [&](const std::string& file) { return !is_meant_as_input(file, raw); }));
  const auto is_loose = [&](const std::string& file) { return class_folder(file, folder).empty(); };
  if (2 * std::ranges::count_if(data.files, is_loose) >= std::ssize(data.files)) return data;

  data.strays += static_cast<int64_t>(std::erase_if(data.files, is_loose));
  for (const std::string& file : data.files) data.add_label(class_folder(file, folder));
  const auto is_split = [](const std::string& name) {
    return is_one_of<std::string_view>(lower_case(name),
                                       {"train", "training", "val", "valid", "validation", "test", "testing"});
  };
  require_input(!std::ranges::all_of(data.classes, is_split),
                "its folders are splits, not classes: give one, such as '{}'", data.classes.back());
  return data;
}

Dataset dataset_of_coco(const std::string& path, std::string_view text, const DatasetOptions& options) {
  Dataset data;
  const CocoAnnotations& coco = data.annotations.emplace(parse_coco(text));
  // COCO itself has annotations/instances_val2017.json and val2017/.
  const std::string stem = stem_of(path);
  const std::string split = stem.substr(stem.rfind('_') + 1);
  std::string usual[] = {"", "images", "data", split, "../" + split, "../images", "../images/" + split};
  for (std::string& folder : usual) folder = path_in(folder_of(path), folder);
  const auto holds_some = [&](const std::string& folder) {
    return std::ranges::any_of(coco.files, [&](const std::string& file) { return path_exists(path_in(folder, file)); });
  };
  const auto* found = std::ranges::find_if(usual, holds_some);
  require_input(!options.images.empty() || found != std::end(usual), "'{}' is not beside it: --images says where it is",
                coco.files.front());
  FileFinder finder(options.images.empty() ? *found : options.images);
  for (const std::string& file : coco.files) data.files.push_back(finder.path_of(file));
  return data;
}

bool names_labels(const std::string& name) {
  const std::string key = lower_case(name);
  return key == "y" || key == "ys" || key.starts_with("y_") || key.ends_with("_y") ||
         key.find("label") != std::string::npos || key.starts_with("target") || key.starts_with("class");
}

void add_array_labels(const Tensor& labels, Dataset& data) {
  const int64_t width = labels.size() / labels.shape().front();
  require_input(width > 0, "its labels are empty");
  for (int64_t start = 0; start < labels.size(); start += width) {
    int64_t best = 0;
    for (int64_t i = 1; i < width; ++i)
      best = number_at(labels, start + i) > number_at(labels, start + best) ? i : best;
    const double label = width > 1 ? static_cast<double>(best) : number_at(labels, start);
    require_input(label == std::floor(label) && std::isfinite(label), "the label {} is no class's number", label);
    data.add_label(fmt::format("{:.0f}", label));
  }
}

Dataset dataset_of_file(const std::string& path, const Bytes& file, const DatasetOptions& options) {
  if (file.text().starts_with("PK\3\4")) return dataset_of_arrays(decode_npz(file.text()));
  if (kind_of(file.text()) == FileKind::Npy) return dataset_of_arrays({{"", decode_npy(file.text())}});
  const std::string_view format = format_of(file.text());
  require_input(format.empty() || looks_like_text(file.text()), "it is {}, not a folder, a CSV, COCO's JSON or arrays",
                format);
  const std::string_view text = utf8_text(file.text());
  if (trimmed(text).starts_with('{')) return dataset_of_coco(path, text, options);
  return dataset_of_table(text, options.images.empty() ? folder_of(path) : options.images);
}

}  // namespace

std::string Dataset::name(size_t index) const { return arrays.empty() ? files[index] : fmt::format("row {}", index); }

Tensor Dataset::row(size_t array, size_t index) const {
  const Tensor& whole = arrays[array].second;
  const TensorType type{whole.element(), Shape(whole.shape().begin() + 1, whole.shape().end())};
  return Tensor::borrow(type, const_cast<std::byte*>(whole.data()) + index * type.byte_size());
}

void Dataset::add_label(const std::string& name) {
  const auto [place, is_new] = class_places_.try_emplace(composed(name), static_cast<int32_t>(classes.size()));
  if (is_new) classes.push_back(place->first);
  labels.push_back(place->second);
}

Dataset dataset_of_arrays(std::vector<NamedArray> arrays) {
  Dataset data;
  const bool is_unnamed_pair = arrays.size() == 2 && arrays[1].first == "arr_1";
  for (const auto& [name, values] : arrays) {
    require_input(values.rank() > 0 && values.shape()[0] > 0 && values.shape()[0] == arrays[0].second.shape()[0],
                  "the array '{}' is {}, but each must have a row for each input: keep only those to be scored", name,
                  values.type());
  }
  for (NamedArray& array : arrays) {
    if (arrays.size() > 1 && (names_labels(array.first) || (is_unnamed_pair && &array == &arrays[1]))) {
      require_input(data.labels.empty(), "'{}' is a second array of labels", array.first);
      add_array_labels(array.second, data);
    } else {
      data.arrays.push_back(std::move(array));
    }
  }
  return data;
}

Dataset read_dataset(const std::string& path, const DatasetOptions& options) {
  const bool in_folder = is_folder(path);
  const Bytes file = in_folder ? Bytes() : map_file(path);
  try {
    Dataset data = in_folder ? dataset_of_folder(path, options.raw) : dataset_of_file(path, file, options);
    require_input(data.size() > 0, "it holds no picture, sound or array");
    return data;
  } catch (const Error& error) {
    throw with_context(error, path);
  }
}

bool is_meant_as_input(const std::string& path, bool raw) {
  const std::string extension = lower_case(extension_of(path));
  if (has_raw_extension(path) ||
      is_one_of<std::string_view>(extension, {".png", ".jpg", ".jpeg", ".bmp", ".webp", ".gif", ".tif", ".tiff",
                                              ".heic", ".avif", ".wav", ".flac", ".mp3", ".ogg", ".m4a", ".npy"})) {
    return true;
  }
  try {
    const std::string start = read_file_start(path);
    return kind_of(start) != FileKind::Other || (raw && !looks_like_text(start) && format_of(start).empty());
  } catch (const Error&) {
    return false;
  }
}

}  // namespace edgewise
