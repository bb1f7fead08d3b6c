#pragma once

#include <string>
#include <string_view>

namespace relievo {

// Returns `bytes` as UTF-8. They are converted if they start with the byte order mark of another
// encoding, as spreadsheets write it for UTF-16.
std::string DecodeUnicode(std::string_view bytes);

// Returns the UTF-8 `text` in normalization form NFKC, which composes accents, and converts
// no-break spaces and full-width digits to ASCII. Invalid bytes are copied.
std::string NormalizeUnicode(std::string_view text);

}  // namespace relievo
