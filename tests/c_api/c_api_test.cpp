#include "edgewise/c_api.h"

#include <cstring>

#include <gmock/gmock.h>

#include "tests/support/sample_models.h"

namespace edgewise::testing::onnx {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class CApi : public ::testing::Test {
 protected:
  ~CApi() override { edgewise_session_free(session); }

  /// The model is freed at once, since a session may outlive it.
  edgewise_status open(const Message& file, const std::vector<edgewise_option>& options = {}) {
    edgewise_model* model = nullptr;
    EXPECT_EQ(edgewise_model_from_bytes(file.bytes.data(), file.bytes.size(), &model), EDGEWISE_OK);
    edgewise_session_free(session);
    const edgewise_status status = edgewise_session_create(model, options.data(), options.size(), &session);
    edgewise_model_free(model);
    return status;
  }

  edgewise_session* session = nullptr;
  const edgewise_tensor* tensor = nullptr;
};

TEST_F(CApi, GivesWhatTheCppApiGives) {
  ASSERT_EQ(open(small_network(), {{"threads", "2"}, {"backends", "CpuAcc,CpuRef"}}), EDGEWISE_OK);
  EXPECT_EQ(edgewise_session_input_count(session), 1U);
  EXPECT_EQ(edgewise_session_output_count(session), 1U);
  std::mt19937 random;
  const Tensor x = random_tensor({DataType::Float32, {2, 8, 12, 12}}, random);
  ASSERT_EQ(edgewise_session_resize_input(session, 0, x.shape().data(), 4), EDGEWISE_OK);
  ASSERT_EQ(edgewise_session_input(session, 0, &tensor), EDGEWISE_OK);
  EXPECT_STREQ(tensor->name, "x");
  ASSERT_EQ(tensor->byte_size, x.byte_size());
  std::memcpy(tensor->data, x.data(), x.byte_size());

  ASSERT_EQ(edgewise_session_run(session), EDGEWISE_OK);
  ASSERT_EQ(edgewise_session_output(session, 0, &tensor), EDGEWISE_OK);
  EXPECT_EQ(tensor->type, EDGEWISE_FLOAT32);
  const Shape shape(tensor->shape, tensor->shape + tensor->rank);
  ASSERT_THAT(shape, ElementsAre(2, 4, 10, 10));
  const Tensor y = Tensor::borrow({DataType::Float32, shape}, tensor->data);
  EXPECT_EQ(max_difference(y, run(load(small_network()), {x})[0]), 0);
}

TEST_F(CApi, TurnsErrorsIntoAStatusAndAMessage) {
  edgewise_model* model = nullptr;
  EXPECT_EQ(edgewise_model_load("/no/such/file", &model), EDGEWISE_ERROR_FILE);
  EXPECT_THAT(edgewise_last_error(), HasSubstr("/no/such/file"));
  EXPECT_EQ(edgewise_model_from_bytes("text", 4, &model), EDGEWISE_ERROR_INVALID_MODEL);
  EXPECT_EQ(model, nullptr);
  EXPECT_EQ(edgewise_model_load(nullptr, &model), EDGEWISE_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(edgewise_session_run(nullptr), EDGEWISE_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(edgewise_set_limit("nothing", 1), EDGEWISE_ERROR_INVALID_ARGUMENT);

  EXPECT_EQ(open(small_network(), {{"thread", "2"}}), EDGEWISE_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(edgewise_last_error(), HasSubstr("did you mean 'threads'?"));
  EXPECT_EQ(open(small_network(), {{"threads", "many"}}), EDGEWISE_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(session, nullptr);
  ASSERT_EQ(open(small_network()), EDGEWISE_OK);
  EXPECT_EQ(edgewise_session_input(session, 1, &tensor), EDGEWISE_ERROR_INVALID_ARGUMENT);
}

TEST_F(CApi, EndsARunAtItsTimeout) {
  ASSERT_EQ(open(counting_loop(), {{"timeout_seconds", "0.01"}}), EDGEWISE_OK);
  ASSERT_EQ(edgewise_session_input(session, 0, &tensor), EDGEWISE_OK);
  *static_cast<int64_t*>(tensor->data) = INT64_MAX;
  EXPECT_EQ(edgewise_session_run(session), EDGEWISE_ERROR_CANCELLED);
}

}  // namespace
}  // namespace edgewise::testing::onnx
