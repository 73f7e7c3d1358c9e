// TFLite Micro's MicroMutableOpResolver. Only the operators that are added are linked.
#ifndef EDGEWISE_MICRO_TFLM_RESOLVER_H_
#define EDGEWISE_MICRO_TFLM_RESOLVER_H_

#include "micro/tflm/registrations.h"

namespace tflite {

class MicroOpResolver {
 public:
  using Entry = TFLMRegistration;

  virtual const Entry* begin() const = 0;
  const Entry* end() const { return begin() + count_; }

 protected:
  ~MicroOpResolver() = default;

  unsigned count_ = 0;
};

template <unsigned kCapacity>
class MicroMutableOpResolver final : public MicroOpResolver {
 public:
  const Entry* begin() const override { return entries_; }
  unsigned GetRegistrationLength() const { return count_; }

  /// The name must outlive the resolver.
  TfLiteStatus AddCustom(const char* name, const TFLMRegistration* registration) {
    Entry entry = *registration;
    entry.custom_name = name;
    return Append(entry);
  }
  TfLiteStatus AddEthosU() { return AddCustom(GetString_ETHOSU(), Register_ETHOSU()); }

#define EW_ADD_METHOD(method, name, ...) \
  TfLiteStatus method(const TFLMRegistration& registration = Register_##name()) { return AddForms(registration); }
#define EW_ADD_SIGNAL_METHOD(method, name, ...)                                                \
  TfLiteStatus method(const TFLMRegistration& registration = tflm_signal::Register_##name()) { \
    return AddForms(registration);                                                             \
  }
  EW_TFLM_OPERATORS(EW_ADD_METHOD)
  EW_TFLM_SIGNAL_OPERATORS(EW_ADD_SIGNAL_METHOD)

 private:
  TfLiteStatus AddForms(const TFLMRegistration& registration) {
    TF_LITE_ENSURE_MSG(nullptr, registration.operators != nullptr, "A builtin operator's kernel cannot be replaced.");
    return Append(registration);
  }

  TfLiteStatus Append(const Entry& entry) {
    TF_LITE_ENSURE_MSG(nullptr, count_ < kCapacity, "The resolver has room for only %u operators.", kCapacity);
    entries_[count_++] = entry;
    return kTfLiteOk;
  }

  Entry entries_[kCapacity];
};

}  // namespace tflite

#endif  // EDGEWISE_MICRO_TFLM_RESOLVER_H_
