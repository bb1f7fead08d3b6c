#include "relievo/nn/onnx_model.h"

#include "relievo/core/hash.h"
#include "tests/nn/onnx_encoding.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

using ::testing::HasSubstr;

const ModelSignature kArithmeticSignature{{"a", "b"}, {"sum", "difference"}};

std::string EncodeArithmeticModel() {
  return EncodeOnnxModel(kArithmeticSignature,
                         {{"Add", {"a", "b"}, "sum"}, {"Sub", {"a", "b"}, "difference"}});
}

std::string GetLoadError(const std::string& bytes, const ModelSignature& signature) {
  return GetErrorMessage([&] { const OnnxModel model(bytes, "user.onnx", signature); });
}

TEST(OnnxModel, RunsConcurrentlyOnDifferentShapesInFloat32) {
  const OnnxModel model(EncodeArithmeticModel(), "user.onnx", kArithmeticSignature);
  ParallelFor(12, [&](int i) {
    // These values need 24 bits.
    const Image<float> a(32 + 32 * (i % 3), 32, 8'000'001.0F + i), b(a.width(), a.height(), 2);
    const std::vector<Image<float>> outputs =
        model.Run(std::array{ToTensorView(a), ToTensorView(b)});
    ASSERT_EQ(outputs.size(), 2U);
    EXPECT_TRUE(outputs[0] == Image<float>(a.width(), a.height(), 8'000'003.0F + i));
    EXPECT_TRUE(outputs[1] == Image<float>(a.width(), a.height(), 7'999'999.0F + i));
  });
}

TEST(OnnxModel, RejectsOtherFileFormats) {
  const std::string model = EncodeArithmeticModel();
  std::vector<std::string> files = {"", "text", "<net version=\"11\"/>",
                                    model.substr(0, model.size() / 2)};
  for (uint32_t seed = 0; seed < 20; ++seed) {
    std::string& bytes = files.emplace_back();
    for (uint32_t i = 0; i < 200; ++i) bytes += static_cast<char>(HashUint32(200 * seed + i));
  }
  files.push_back(EncodeOnnxModel({{"a"}, {"b"}}, {{"UnknownOperation", {"a"}, "b"}}));
  for (const std::string& bytes : files) {
    EXPECT_THAT(GetLoadError(bytes, kArithmeticSignature),
                HasSubstr("user.onnx is not a supported ONNX model"));
  }
}

TEST(OnnxModel, RejectsOtherSignatures) {
  EXPECT_THAT(GetLoadError(EncodeArithmeticModel(), {{"a", "c"}, {"sum"}}),
              HasSubstr("user.onnx has no float32 input named 'c'"));
  EXPECT_THAT(GetLoadError(EncodeArithmeticModel(), {{"a", "b"}, {"product"}}),
              HasSubstr("user.onnx has no float32 output named 'product'"));
  EXPECT_THAT(GetLoadError(EncodeArithmeticModel(), {{"a"}, {"sum"}}),
              HasSubstr("user.onnx has 2 inputs"));
  const ModelSignature signature{{"a"}, {"b"}};
  EXPECT_THAT(GetLoadError(EncodeOnnxModel(signature, {{"IsNaN", {"a"}, "b"}}), signature),
              HasSubstr("no float32 output named 'b'"));
}

TEST(OnnxModel, RejectsOtherShapes) {
  const Image<float> narrow(32, 32, 0), wide(64, 32, 0);
  const OnnxModel arithmetic(EncodeArithmeticModel(), "user.onnx", kArithmeticSignature);
  EXPECT_THAT(GetErrorMessage(
                  [&] { arithmetic.Run(std::array{ToTensorView(narrow), ToTensorView(wide)}); }),
              HasSubstr("user.onnx does not accept the inputs a [1, 1, 32, 32], b [1, 1, 32, 64]"));
  const ModelSignature signature{{"a"}, {"b"}};
  const OnnxModel transposition(EncodeOnnxModel(signature, {{"Transpose", {"a"}, "b"}}),
                                "user.onnx", signature);
  EXPECT_THAT(GetErrorMessage([&] { transposition.Run(std::array{ToTensorView(wide)}); }),
              HasSubstr("'b' of user.onnx has the shape [64, 32, 1, 1], but [1, 1, 32, 64]"));
}

TEST(FindInferenceFile, NamesMissingFile) {
  EXPECT_THAT(GetErrorMessage([] { FindInferenceFile("absent.so"); }),
              HasSubstr("inference/absent.so is missing"));
}

}  // namespace
}  // namespace relievo
