// Labels in files that have a structure: JSON, and tables such as CSV.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace edgewise {

/// By class index, which may start at 0 or 1 and have gaps.
using LabelTable = std::map<size_t, std::string>;

/// A list of names or of records, a map from indices to names or the other way round, or an object that holds one of
/// those under a key such as `id2label`. Nothing if the text is not JSON; throws if it is, and holds no labels.
std::optional<LabelTable> labels_in_json(std::string_view text);

/// Columns that commas, semicolons, tabs or bars divide. The headings say which has the names and which the indices;
/// without any, the cells must. Nothing if the text is no such table; throws if it is one that could be misread.
std::optional<LabelTable> labels_in_columns(std::string_view text);

/// Whether the text would head a column of names, as "label" and "Class name" do.
bool heads_names(std::string_view text);

}  // namespace edgewise
