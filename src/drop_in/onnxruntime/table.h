// Turns plain C++ functions into entries of ONNX Runtime's table.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <type_traits>

#include "drop_in/onnxruntime/entry_names.h"
#include "drop_in/onnxruntime/status.h"

namespace edgewise::ort {

/// An entry's place, from its name. A name that the table lacks does not compile.
struct Slot {
  consteval Slot(const char* name) : index(std::ranges::find(kEntryNames, name) - kEntryNames) {
    if (index == std::size(kEntryNames)) throw std::invalid_argument(name);
  }
  size_t index;
};

/// A parameter of type T as C passes it. References and texts arrive as pointers, which must not be null.
template <typename T>
struct Parameter {
  using C = T;
  static T get(T value) { return value; }
};
template <typename T>
struct Parameter<T&> {
  using C = T*;
  static T& get(T* pointer) {
    require_argument(pointer != nullptr, "an argument is null");
    return *pointer;
  }
};
template <>
struct Parameter<std::string_view> {
  using C = const char*;
  static std::string_view get(const char* text) { return &Parameter<const char&>::get(text); }
};

/// A C array as a span.
template <typename T>
std::span<T> span_of(T* first, size_t count) {
  require_argument(first != nullptr || count == 0, "an array is null");
  return {first, count};
}

/// OrtApi. Each entry starts as one that reports that it is not implemented.
class Table {
 public:
  Table();

  /// The entry returns a status, for whatever the lambda throws. The lambda's result, if any, goes through a last
  /// parameter.
  template <typename Lambda>
  void set(Slot slot, Lambda) {
    set_plain(slot, &Guarded<Lambda, decltype(&Lambda::operator())>::call);
  }
  /// For an entry whose C signature is the function's own.
  template <typename Function>
  void set_plain(Slot slot, Function* function) {
    entries_[slot.index] = reinterpret_cast<Entry*>(function);
  }
  template <typename T>
  void set_release(Slot slot) {
    set_plain(
        slot, +[](T* object) { delete object; });
  }
  /// For settings that tune only ONNX Runtime's own machinery. They succeed, and change nothing.
  void accept(std::initializer_list<Slot> slots);

 private:
  using Entry = void();

  template <typename Action>
  static Status* guard(Action action) noexcept {
    try {
      action();
      return nullptr;
    } catch (const std::exception& error) {
      return status_of(error);
    }
  }

  template <typename Lambda, typename Member>
  struct Guarded;
  template <typename Lambda, typename... Parameters>
  struct Guarded<Lambda, void (Lambda::*)(Parameters...) const> {
    static Status* call(typename Parameter<Parameters>::C... arguments) {
      return guard([&] { Lambda{}(Parameter<Parameters>::get(arguments)...); });
    }
  };
  template <typename Lambda, typename Result, typename... Parameters>
  struct Guarded<Lambda, Result (Lambda::*)(Parameters...) const> {
    static_assert(!std::is_same_v<Result, bool>, "the API has int in its place");
    static Status* call(typename Parameter<Parameters>::C... arguments, Result* result) {
      return guard([&] {
        Result& place = Parameter<Result&>::get(result);
        place = Lambda{}(Parameter<Parameters>::get(arguments)...);
      });
    }
  };

  /// With room for the entries of releases that are later than the list of names.
  std::array<Entry*, std::size(kEntryNames) + 256> entries_;
};

// Each adds the entries of one file.
void add_memory_entries(Table& table);
void add_type_entries(Table& table);
void add_value_entries(Table& table);
void add_option_entries(Table& table);
void add_session_entries(Table& table);
void add_binding_entries(Table& table);

}  // namespace edgewise::ort
