// The parts that every page has. A page has no scripts, and nothing to fetch.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace edgewise::cli {

/// Safe between tags and inside a quoted attribute.
std::string html_text(std::string_view text);
/// Both are markup.
std::string html_block(std::string_view heading, const std::string& content);
/// The first row has the headings. A column without one is left out.
std::string html_table(const std::vector<std::vector<std::string>>& rows);
std::string html_image(std::string_view png);
/// `style` adds to the rules for text and tables.
std::string html_page(const std::string& body, std::string_view style);

}  // namespace edgewise::cli
