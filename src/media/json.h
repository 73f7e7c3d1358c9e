// JSON values. A thin cover over nlohmann-json, which is slow to compile: json.cpp alone includes it.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace edgewise {

/// Braces always make an object: `Json{{"name", name}, {"shape", shape}}`. Members keep their order.
class Json {
 public:
  struct Member;

  /// Null.
  Json();
  Json(std::same_as<bool> auto value) : Json(of_bool(value)) {}
  Json(std::floating_point auto value) : Json(of_real(value)) {}
  template <std::integral T>
  requires(!std::same_as<T, bool>) Json(T value) : Json(of_integer(static_cast<int64_t>(value))) {}
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(std::initializer_list<Member> members);
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <typename T>
  Json(const std::vector<T>& items) : Json(array()) {
    for (const T& item : items) push_back(item);
  }
  Json(const Json& other);
  Json& operator=(const Json& other);
  ~Json();

  static Json array();
  static Json object();
  /// Comments and a byte-order mark are allowed. Throws ErrorKind::File.
  static Json parse(std::string_view text);
  /// The same, with members in the order of their keys. Keeping the text's order takes quadratic time.
  static Json parse_sorted(std::string_view text);

  void push_back(const Json& item);
  void set(std::string_view key, const Json& value);
  /// Sets each member of another object.
  void update(const Json& other);

  bool is_null() const;
  bool is_text() const;
  bool is_array() const;
  bool is_object() const;
  /// A copy of a member: null if there is none, or if this is no object.
  Json operator[](std::string_view key) const;
  /// These throw ErrorKind::File if the value is of another type. Null counts as an empty array or object.
  std::vector<Json> items() const;
  std::vector<std::pair<std::string, Json>> members() const;
  bool boolean() const;
  double number() const;
  int64_t integer() const;
  std::string text() const;

  /// Indented, or else on one line. Bytes that are not UTF-8 become U+FFFD, and numbers that are not finite become
  /// null.
  std::string dump(bool indented = true) const;

 private:
  static Json of_bool(bool value);
  static Json of_real(double value);
  static Json of_integer(int64_t value);
  static Json holding(nlohmann::ordered_json value);

  std::unique_ptr<nlohmann::ordered_json> value_;
};

struct Json::Member {
  std::string_view key;
  Json value;
};

template <typename Items, typename Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace edgewise
