#include "drop_in/onnxruntime/table.h"

#include <cstdint>
#include <utility>

namespace edgewise::ort {
namespace {

/// What the library says it is. Programs compare it with the release that they need.
constexpr const char* kRelease = "1.32.0";

// In each calling convention here the caller removes the arguments, so a function that reads none serves any signature.

Status* not_implemented(size_t index) {
  const bool is_named = index < std::size(kEntryNames);
  const std::string name = is_named ? std::string(kEntryNames[index]) : "entry " + std::to_string(index) + " of OrtApi";
  return new Status{Code::NotImplemented, name + " is not implemented by Edgewise"};
}

template <size_t Index>
Status* missing_entry() {
  return not_implemented(Index);
}

/// Success, null or zero.
uint64_t nothing() { return 0; }

const Table* full_table(uint32_t /*version*/) {
  static const Table table = [] {
    Table filled;
    filled.set_plain(
        "CreateStatus", +[](Code code, const char* text) {
          return new Status{code, text != nullptr ? text : ""};
        });
    filled.set_plain(
        "GetErrorCode", +[](const Status* status) { return status != nullptr ? status->code : Code{}; });
    filled.set_plain(
        "GetErrorMessage", +[](const Status* status) { return status != nullptr ? status->message.c_str() : ""; });
    filled.set_release<Status>("ReleaseStatus");
    filled.set_plain(
        "GetBuildInfoString", +[] { return "Edgewise, in the place of ONNX Runtime"; });
    for (const auto add : {add_memory_entries, add_type_entries, add_value_entries, add_option_entries,
                           add_session_entries, add_binding_entries}) {
      add(filled);
    }
    return filled;
  }();
  return &table;
}

}  // namespace

Status* status_of(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  if (ours == nullptr) return new Status{Code::Fail, error.what()};
  // clang-format off
  switch (ours->kind()) {
    case ErrorKind::File: return new Status{Code::NoSuchFile, error.what()};
    case ErrorKind::InvalidModel: return new Status{Code::InvalidProtobuf, error.what()};
    case ErrorKind::Unsupported: return new Status{Code::NotImplemented, error.what()};
    case ErrorKind::Cancelled: return new Status{Code::Fail, "Exiting due to terminate flag being set to true."};
    case ErrorKind::InvalidArgument: case ErrorKind::Runtime: break;
  }
  // clang-format on
  return new Status{Code::InvalidArgument, error.what()};
}

Table::Table() {
  [&]<size_t... Index>(std::index_sequence<Index...>) {
    entries_ = {reinterpret_cast<Entry*>(missing_entry<Index>)...};
  }
  (std::make_index_sequence<std::tuple_size_v<decltype(entries_)>>());
  for (const std::string_view name : kEntriesWithoutStatus) {
    entries_[std::ranges::find(kEntryNames, name) - kEntryNames] = reinterpret_cast<Entry*>(nothing);
  }
}

void Table::accept(std::initializer_list<Slot> slots) {
  for (const Slot slot : slots) set_plain(slot, nothing);
}

/// OrtApiBase.
struct ApiBase {
  const Table* (*table)(uint32_t version);
  const char* (*release)();
};

// NOLINTBEGIN(readability-identifier-naming): these are ONNX Runtime's names.
extern "C" EDGEWISE_API const ApiBase* OrtGetApiBase() {
  static constexpr ApiBase kBase{full_table, [] { return kRelease; }};
  return &kBase;
}

extern "C" EDGEWISE_API Status* OrtSessionOptionsAppendExecutionProvider_CPU(void* /*options*/, int /*use_arena*/) {
  return nullptr;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace edgewise::ort
