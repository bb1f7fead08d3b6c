#include "io/system/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <memory>

#include "relievo/core/error.h"

namespace relievo {

std::string DecodeUnicode(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  const char* data = std::to_address(bytes.begin());
  const auto byte_count = static_cast<int32_t>(bytes.size());
  const char* encoding = ucnv_detectUnicodeSignature(data, byte_count, nullptr, &status);
  if (encoding == nullptr) return std::string(bytes);
  std::string text;
  icu::UnicodeString(data, byte_count, encoding).toUTF8String(text);
  return text;
}

std::string NormalizeUnicode(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  std::string result;
  icu::StringByteSink<std::string> sink(&result);
  if (const icu::Normalizer2* normalizer = icu::Normalizer2::getNFKCInstance(status))
    normalizer->normalizeUTF8(0, text, sink, nullptr, status);
  if (U_FAILURE(status) != 0) throw Error("Unicode normalization failed: {}", u_errorName(status));
  return result;
}

}  // namespace relievo
