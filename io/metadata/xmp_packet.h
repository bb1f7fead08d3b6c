#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

namespace relievo {

// A non-owning view of an XMP packet. Properties are located by text search for their prefixed
// name, because drones write malformed XML and reuse one prefix for several namespaces.
class XmpPacket {
 public:
  explicit XmpPacket(std::string_view text) : text_(text) {}

  bool Contains(std::string_view substring) const { return text_.contains(substring); }
  // Returns the property's value, or its first item if it is a list. Empty if it is missing.
  std::string_view GetText(std::string_view name) const;
  // Returns the value of the first of `names` that is a number, or NaN if there is none.
  double GetNumber(std::initializer_list<std::string_view> names) const;
  double GetNumber(std::string_view name) const { return GetNumber({name}); }
  // Returns the items of an RDF or comma-separated list. Empty if any item is not a number.
  std::vector<double> GetNumbers(std::string_view name) const;

 private:
  std::vector<std::string_view> FindItems(std::string_view name) const;

  std::string_view text_;
};

// Parses decimals or fractions separated by commas or whitespace. Returns an empty vector if any
// field is not a finite number.
std::vector<double> ParseNumberList(std::string_view text);

}  // namespace relievo
