// Small operations on strings.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// One more part than there are separators, so empty text gives one empty part.
std::vector<std::string> split(std::string_view text, char separator);
/// Without the white space at either end.
std::string_view trimmed(std::string_view text);
/// For ASCII letters.
std::string lower_case(std::string_view text);
/// What each `*` of the pattern stands for, if the name matches it. A `*` takes as little as it can.
std::optional<std::vector<std::string_view>> match_wildcards(std::string_view name, std::string_view pattern);
/// If the name matches `from`: `to`, with each `*` replaced by what the same one of `from` stands for.
std::optional<std::string> renamed(std::string_view name, std::string_view from, std::string_view to);
/// " (did you mean 'NAME'?)" for the known name that is nearest, if one is near. Otherwise blank.
std::string suggestion(std::string_view mistyped, const std::vector<std::string>& known);

}  // namespace edgewise
