#include "edgewise/c_api.h"

#include <array>
#include <cstdio>
#include <new>

#include "base/error.h"
#include "c_api/options.h"
#include "edgewise/edgewise.h"

struct edgewise_model {
  edgewise::Model model;
};

struct edgewise_session {
  edgewise::Session session;
  std::vector<edgewise_tensor> inputs = std::vector<edgewise_tensor>(session.inputs().size());
  std::vector<edgewise_tensor> outputs = std::vector<edgewise_tensor>(session.outputs().size());
};

namespace edgewise::c_api {
namespace {

static_assert(EDGEWISE_COMPLEX64 == static_cast<int>(DataType::Complex64), "the types are in the same order");
static_assert(EDGEWISE_ERROR_CANCELLED == static_cast<int>(ErrorKind::Cancelled) + 1, "so are the errors");

/// Of a fixed size, so that running out of memory can be reported too.
thread_local std::array<char, 2048> last_error;

edgewise_status report(edgewise_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

template <typename Action>
edgewise_status status_of(Action action) {
  try {
    action();
    return EDGEWISE_OK;
  } catch (const Error& error) {
    return report(static_cast<edgewise_status>(static_cast<int>(error.kind()) + 1), error.what());
  } catch (const std::bad_alloc&) {
    return report(EDGEWISE_ERROR_RUNTIME, "out of memory");
  } catch (const std::exception& error) {
    return report(EDGEWISE_ERROR_RUNTIME, error.what());
  }
}

template <typename T>
T* given(T* pointer, std::string_view role) {
  if (pointer == nullptr) fail(ErrorKind::InvalidArgument, "the {} is null", role);
  return pointer;
}

template <typename T>
std::span<const T> given(const T* first, size_t count, std::string_view role) {
  return {count > 0 ? given(first, role) : nullptr, count};
}

template <typename T, typename Make>
edgewise_status deliver(T** result, Make make) {
  return status_of([&] {
    *given(result, "place for the result") = nullptr;
    *result = make();
  });
}

edgewise_tensor describe(const TensorInfo& info, const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization();
  return {.name = info.name.c_str(),
          .type = static_cast<edgewise_type>(tensor.element()),
          .rank = tensor.shape().size(),
          .shape = tensor.shape().data(),
          .data = const_cast<std::byte*>(tensor.data()),
          .byte_size = tensor.byte_size(),
          .scale_count = quantization.scales.size(),
          .scales = quantization.scales.data(),
          .zero_points = quantization.zero_points.data(),
          .quantized_axis = static_cast<size_t>(quantization.axis)};
}

}  // namespace
}  // namespace edgewise::c_api

using edgewise::c_api::deliver;
using edgewise::c_api::given;
using edgewise::c_api::status_of;

const char* edgewise_version() { return EDGEWISE_VERSION; }
const char* edgewise_last_error() { return edgewise::c_api::last_error.data(); }

edgewise_status edgewise_set_limit(const char* name, int64_t value) {
  return status_of([&] { edgewise::set_limit(given(name, "name"), value); });
}

edgewise_status edgewise_model_load(const char* path, edgewise_model** model) {
  return deliver(model, [&] { return new edgewise_model{edgewise::Model::load(given(path, "path"))}; });
}

edgewise_status edgewise_model_from_bytes(const void* bytes, size_t size, edgewise_model** model) {
  return deliver(model, [&] {
    return new edgewise_model{
        edgewise::Model::from_bytes(given(static_cast<const std::byte*>(bytes), size, "content"))};
  });
}

void edgewise_model_free(edgewise_model* model) { delete model; }

edgewise_status edgewise_session_create(const edgewise_model* model, const edgewise_option* options,
                                        size_t option_count, edgewise_session** session) {
  return deliver(session, [&] {
    const auto settings = edgewise::c_api::parse_options(given(options, option_count, "list of options"));
    return new edgewise_session{edgewise::Session(given(model, "model")->model, settings)};
  });
}

void edgewise_session_free(edgewise_session* session) { delete session; }

size_t edgewise_session_input_count(const edgewise_session* session) {
  return session != nullptr ? session->inputs.size() : 0;
}

size_t edgewise_session_output_count(const edgewise_session* session) {
  return session != nullptr ? session->outputs.size() : 0;
}

edgewise_status edgewise_session_input(edgewise_session* session, size_t index, const edgewise_tensor** input) {
  return deliver(input, [&] {
    const edgewise::Tensor& tensor = given(session, "session")->session.input(index);
    return &(session->inputs[index] = edgewise::c_api::describe(session->session.inputs()[index], tensor));
  });
}

edgewise_status edgewise_session_resize_input(edgewise_session* session, size_t index, const int64_t* shape,
                                              size_t rank) {
  return status_of([&] {
    const std::span<const int64_t> dimensions = given(shape, rank, "shape");
    given(session, "session")->session.resize_input(index, {dimensions.begin(), dimensions.end()});
  });
}

edgewise_status edgewise_session_run(edgewise_session* session) {
  return status_of([&] { given(session, "session")->session.run(); });
}

edgewise_status edgewise_session_output(edgewise_session* session, size_t index, const edgewise_tensor** output) {
  return deliver(output, [&] {
    const edgewise::Tensor& tensor = given(session, "session")->session.output(index);
    return &(session->outputs[index] = edgewise::c_api::describe(session->session.outputs()[index], tensor));
  });
}

void edgewise_session_cancel(edgewise_session* session) {
  if (session != nullptr) session->session.cancel();
}

edgewise_status edgewise_session_reset_state(edgewise_session* session) {
  return status_of([&] { given(session, "session")->session.reset_state(); });
}
