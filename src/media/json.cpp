#include "media/json.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace edgewise {
namespace {

using Stored = nlohmann::ordered_json;

const Stored& expect_type(const Stored& value, bool fits, std::string_view wanted) {
  if (!fits) fail(ErrorKind::File, "expected {}, found {}", wanted, value.type_name());
  return value;
}

template <typename Value>
Value parse_as(std::string_view text) {
  static constexpr int kDeepest = 100;  // Copying a value recurses.
  const auto limit_depth = [](int depth, typename Value::parse_event_t, Value&) {
    if (depth > kDeepest) fail(ErrorKind::File, "the JSON is nested more than {} deep", kDeepest);
    return true;
  };
  try {
    return Value::parse(text, limit_depth, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    fail(ErrorKind::File, "it is not JSON: {}", message.substr(message.find("] ") + 2));
  }
}

}  // namespace

Json::Json() : value_(std::make_unique<Stored>()) {}
Json::Json(std::string_view text) : value_(std::make_unique<Stored>(text)) {}
Json::Json(const Json& other) : value_(std::make_unique<Stored>(*other.value_)) {}
Json::~Json() = default;

Json::Json(std::initializer_list<Member> members) : Json(object()) {
  for (const Member& member : members) set(member.key, member.value);
}

Json& Json::operator=(const Json& other) {
  if (this != &other) *value_ = *other.value_;
  return *this;
}

Json Json::holding(Stored value) {
  Json json;
  *json.value_ = std::move(value);
  return json;
}

Json Json::of_bool(bool value) { return holding(value); }
Json Json::of_real(double value) { return holding(value); }
Json Json::of_integer(int64_t value) { return holding(value); }
Json Json::array() { return holding(Stored::array()); }
Json Json::object() { return holding(Stored::object()); }

Json Json::parse(std::string_view text) { return holding(parse_as<Stored>(text)); }
Json Json::parse_sorted(std::string_view text) { return holding(Stored(parse_as<nlohmann::json>(text))); }

void Json::push_back(const Json& item) { value_->push_back(*item.value_); }
void Json::set(std::string_view key, const Json& value) { (*value_)[std::string(key)] = *value.value_; }
void Json::update(const Json& other) { value_->update(*other.value_); }

bool Json::is_null() const { return value_->is_null(); }
bool Json::is_text() const { return value_->is_string(); }
bool Json::is_array() const { return value_->is_array(); }
bool Json::is_object() const { return value_->is_object(); }

Json Json::operator[](std::string_view key) const {
  const auto found = value_->find(std::string(key));
  return found != value_->end() ? holding(*found) : Json();
}

std::vector<Json> Json::items() const {
  std::vector<Json> result;
  for (const Stored& item : expect_type(*value_, is_null() || value_->is_array(), "an array")) {
    result.push_back(holding(item));
  }
  return result;
}

std::vector<std::pair<std::string, Json>> Json::members() const {
  std::vector<std::pair<std::string, Json>> result;
  for (const auto& member : expect_type(*value_, is_null() || value_->is_object(), "an object").items()) {
    result.emplace_back(member.key(), holding(member.value()));
  }
  return result;
}

bool Json::boolean() const { return expect_type(*value_, value_->is_boolean(), "true or false").get<bool>(); }
double Json::number() const { return expect_type(*value_, value_->is_number(), "a number").get<double>(); }
int64_t Json::integer() const {
  return expect_type(*value_, value_->is_number_integer(), "a whole number").get<int64_t>();
}
std::string Json::text() const { return expect_type(*value_, value_->is_string(), "text").get<std::string>(); }

std::string Json::dump(bool indented) const {
  return value_->dump(indented ? 2 : -1, ' ', false, Stored::error_handler_t::replace);
}

}  // namespace edgewise
