#pragma once

#include <exception>
#include <string>

#include "edgewise/error.h"

namespace edgewise::ort {

/// OrtErrorCode.
enum class Code : int { Fail = 1, InvalidArgument = 2, NoSuchFile = 3, InvalidProtobuf = 7, NotImplemented = 9 };

/// OrtStatus. Success is a null pointer.
struct Status {
  Code code;
  std::string message;
};

Status* status_of(const std::exception& error);

inline void require_argument(bool condition, const char* message) {
  if (!condition) throw Error(ErrorKind::InvalidArgument, message);
}

}  // namespace edgewise::ort
