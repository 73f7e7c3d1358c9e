#pragma once

#include <cstdarg>
#include <exception>

namespace edgewise::lite {

/// TfLiteStatus.
enum class Status : int { Ok = 0, Error = 1, DelegateError = 2, Cancelled = 8 };

/// Where a failure's message goes: to the caller's function, or else to standard error.
struct Reporter {
  using Function = void(void* user_data, const char* format, va_list arguments);
  Function* function = nullptr;
  void* user_data = nullptr;

  /// Reports a failure, and says how to return it.
  Status report(const std::exception& error) const noexcept;

  template <typename Action>
  Status status_of(Action action) const noexcept {
    try {
      action();
      return Status::Ok;
    } catch (const std::exception& error) {
      return report(error);
    }
  }

  /// Null if `make` throws.
  template <typename Make>
  auto made_by(Make make) const noexcept {
    decltype(make()) made = nullptr;
    status_of([&] { made = make(); });
    return made;
  }
};

}  // namespace edgewise::lite
