#include "evaluate/names.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <set>

#include <utf8proc.h>

#include "base/text.h"
#include "media/table_rows.h"

namespace edgewise {
namespace {

/// A file's name need not be UTF-8, and then stays as it is.
std::string normalized(std::string_view text, utf8proc_uint8_t* (*normalize)(const utf8proc_uint8_t*)) {
  std::string terminated(text);
  const std::unique_ptr<void, decltype(&std::free)> result(
      normalize(reinterpret_cast<const utf8proc_uint8_t*>(terminated.c_str())), std::free);
  return result ? static_cast<const char*>(result.get()) : terminated;
}

std::set<std::string> parts_of(const std::string& label) {
  constexpr size_t kSynsetLength = 9;
  std::set<std::string> parts;
  std::string names = label;
  if (label.size() > kSynsetLength && label[0] == 'n' && class_index(label.substr(1, kSynsetLength - 1))) {
    parts.insert(label.substr(0, kSynsetLength));
    names.erase(0, kSynsetLength);
  }
  parts.insert(loosely(names));
  for (const std::string& name : split(names, ',')) parts.insert(loosely(name));
  return parts;
}

}  // namespace

std::string composed(std::string_view text) { return normalized(text, utf8proc_NFC); }

std::string without_case(std::string_view text) { return normalized(text, utf8proc_NFKC_Casefold); }

std::string loosely(std::string_view text) {
  std::string key = without_case(text);
  std::ranges::replace_if(
      key, [](char letter) { return letter == '_' || letter == '-'; }, ' ');
  return std::string(trimmed(key));
}

LabelIndex::LabelIndex(const Labels& labels) {
  for (int64_t i = 0; i < std::ssize(labels); ++i) {
    exact_.emplace(composed(labels[i]), i);
    loose_.emplace(loosely(labels[i]), i);
    for (const std::string& part : parts_of(labels[i])) parts_.emplace(part, i);
  }
}

std::optional<int64_t> LabelIndex::find(std::string_view name) const {
  for (const auto* table : {&exact_, &loose_, &parts_}) {
    const auto [first, end] = table->equal_range(table == &exact_ ? composed(name) : loosely(name));
    if (first == end) continue;
    if (std::next(first) == end) return first->second;
    fail(ErrorKind::InvalidArgument, "'{}' could be class {} or {}: give it its number, or labels that differ", name,
         first->second, std::next(first)->second);
  }
  return std::nullopt;
}

}  // namespace edgewise
