#include "backends/npu/vendor_delegate.h"

#include "backends/npu/caller_lock.h"
#include "base/error.h"
#include "base/os/path.h"
#include "base/os/shared_library.h"
#include "base/text.h"

namespace edgewise::npu {
namespace {

/// The error callback has no argument of ours.
thread_local std::string creation_errors;

void note_creation_error(const char* message) { creation_errors += fmt::format("{} ", trimmed(message)); }

bool is_named_neutron(const std::string& path) {
  const auto matches = [](const std::string& name) {
    return lower_case(file_name_of(name)).find("neutron_delegate") != std::string::npos;
  };
  return matches(path) || matches(real_path(path));
}

/// NeutronDelegateCreate, by which a renamed copy is known.
constexpr const char* kNeutronSymbol = "_Z21NeutronDelegateCreatePK22NeutronDelegateOptions";

}  // namespace

VendorDelegate::VendorDelegate(const Library& library) {
  require_supported(!is_named_neutron(library.path), "{}: {}", library.path, kNeutronRefusal);
  const CallerLock lock;
  const SharedLibrary loaded(library.path);
  require_supported(!loaded.has(kNeutronSymbol), "{}: {}", library.path, kNeutronRefusal);
  is_coral_ = loaded.has("edgetpu_version");
  auto* create = loaded.function<abi::CreateDelegate*>("tflite_plugin_create_delegate");
  destroy_ = loaded.function<abi::DestroyDelegate*>("tflite_plugin_destroy_delegate");
  require_supported(create != nullptr && destroy_ != nullptr, "{} is not a TFLite external delegate", library.path);

  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : library.options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  creation_errors.clear();
  try {
    delegate_ = create(keys.data(), values.data(), keys.size(), note_creation_error);
  } catch (const std::exception& error) {
    fail(ErrorKind::Unsupported, "{} gave no delegate: {}", library.path, error.what());
  }
  require_supported(
      delegate_ != nullptr, "{} gave no delegate: {}", library.path,
      creation_errors.empty() ? "it found no device, or did not like its options" : trimmed(creation_errors));
  if (delegate_->prepare != nullptr) return;
  destroy_(delegate_);
  fail(ErrorKind::Unsupported, "{} is an opaque delegate, which needs TFLite's own library", library.path);
}

VendorDelegate::~VendorDelegate() {
  const CallerLock lock;
  destroy_(delegate_);
}

}  // namespace edgewise::npu
