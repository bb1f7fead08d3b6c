#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>

// Conventions of the JSON documents in docs/report-schema.md.
namespace relievo {

using OrderedJson = nlohmann::ordered_json;

// Increment it when a key is renamed or removed, or changes its meaning.
inline constexpr int kJsonSchemaVersion = 2;

inline double RoundTo4Decimals(double value) { return std::round(value * 1e4) / 1e4; }

// NaN becomes null, and invalid UTF-8, which file names may contain, becomes U+FFFD. An `indent`
// of -1 gives a single line.
inline std::string SerializeJson(const OrderedJson& json, int indent = 2) {
  return json.dump(indent, ' ', false, OrderedJson::error_handler_t::replace);
}

}  // namespace relievo
