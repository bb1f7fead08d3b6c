#pragma once

#include <algorithm>
#include <concepts>

#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "relievo/pipeline/options.h"

// Each function returns the `OptionDescription` of one type of member.
namespace relievo {

// Describes a member that is a `Value` or an optional one. `parse_value` throws for invalid text.
template <typename Value, typename Member>
OptionDescription DescribeValue(OptionType type, std::string_view name, std::string_view value_name,
                                std::string_view help, Member& member, const auto& format_value,
                                const auto& parse_value) {
  return {.type = type,
          .name = name,
          .value_name = value_name,
          .help = help,
          .format =
              [&member, format_value] {
                return std::optional<Value>(member).transform(format_value).value_or("");
              },
          .parse = [&member, parse_value](std::string_view text) { member = parse_value(text); }};
}

inline size_t ParseChoiceIndex(std::string_view name, std::string_view text,
                               const std::vector<std::string>& choices) {
  const auto choice = std::ranges::find(choices, ToLower(text));
  if (choice == choices.end())
    throw Error("--{}: '{}' is not one of {}", name, text, JoinValues(choices, ", "));
  return choice - choices.begin();
}

// `choices` are the names of the values 0, 1, ... of `Enum`.
template <typename Member, typename Enum = Member>
OptionDescription DescribeChoice(std::string_view name, std::string_view help, Member& member,
                                 const std::vector<std::string>& choices) {
  OptionDescription option = DescribeValue<Enum>(
      OptionType::kChoice, name, "CHOICE", help, member,
      [choices](Enum value) { return choices.at(static_cast<size_t>(value)); },
      [name, choices](std::string_view text) {
        return static_cast<Enum>(ParseChoiceIndex(name, text, choices));
      });
  option.choices = choices;
  return option;
}

inline OptionDescription DescribeFlag(std::string_view name, std::string_view help, bool& member) {
  OptionDescription option = DescribeChoice(name, help, member, {"false", "true"});
  option.type = OptionType::kFlag;
  option.value_name = "";
  return option;
}

template <typename Number>
Number ParseInRange(std::string_view name, std::string_view text, Number min, Number max) {
  const std::optional<Number> value = ParseNumber<Number>(text);
  if (!value || *value < min || *value > max)
    throw Error("--{}: '{}' is not a number from {} to {}", name, text, min, max);
  return *value;
}

template <typename Number, typename Member>
OptionDescription DescribeNumber(std::string_view name, std::string_view value_name,
                                 std::string_view help, Member& member, Number min, Number max) {
  return DescribeValue<Number>(
      std::integral<Number> ? OptionType::kInteger : OptionType::kNumber, name, value_name, help,
      member, [](Number value) { return std::format("{}", value); },
      [=](std::string_view text) { return ParseInRange(name, text, min, max); });
}

// For strings and paths.
template <typename Text>
OptionDescription DescribeText(std::string_view name, std::string_view value_name,
                               std::string_view help, std::optional<Text>& member) {
  return DescribeValue<Text>(
      std::same_as<Text, std::string> ? OptionType::kText : OptionType::kPath, name, value_name,
      help, member, [](const Text& value) -> std::string { return value; },
      [](std::string_view text) { return text.empty() ? std::optional<Text>() : Text(text); });
}

}  // namespace relievo
