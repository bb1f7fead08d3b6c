#include "tools/cli/manual.h"

#include <format>

#include "relievo/core/text.h"

namespace relievo {
namespace {

std::vector<const CLI::App*> GetVisibleCommands(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

std::vector<std::string> GetFlagNames(const CLI::Option& option) {
  std::vector<std::string> names;
  for (const std::string& name : option.get_snames()) names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  return names;
}

// Joins the choices in a type name such as {auto,cpu,cuda}. Returns "" if there are none.
std::string JoinChoices(const CLI::Option& option, std::string_view separator) {
  const std::string type_name = option.get_type_name();
  const size_t begin = type_name.find('{');
  if (begin == std::string::npos) return "";
  const std::string choices = type_name.substr(begin + 1, type_name.rfind('}') - begin - 1);
  return JoinValues(SplitFields(choices, ","), separator);
}

std::string FormatValueName(const CLI::Option& option) {
  if (option.get_positional() || option.get_expected_max() == 0) return "";
  if (std::string choices = JoinChoices(option, " | "); !choices.empty()) return choices;
  const std::string type_name = option.get_type_name();
  if (type_name.starts_with("TEXT")) return "PATH";
  // CLI11 appends a validator's description after a colon.
  return type_name.substr(0, std::min(type_name.find(":INT"), type_name.find(":UINT")));
}

std::string EscapeRoffHyphens(std::string_view text) {
  std::string escaped;
  for (const char character : text) escaped += character == '-' ? "\\-" : std::string{character};
  return escaped;
}

std::string FormatOptionEntries(const CLI::App& app) {
  std::string text;
  for (const CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr() && app.get_parent() != nullptr) continue;
    const std::string default_value = option->get_default_str();
    text += std::format(
        ".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.{}\n",
        option->get_positional() ? option->get_name() : JoinValues(GetFlagNames(*option), ", "),
        FormatValueName(*option), option->get_description(),
        default_value.empty() ? "" : " Default: " + default_value + ".");
  }
  return EscapeRoffHyphens(text);
}

}  // namespace

std::string FormatManualPage(const CLI::App& app) {
  std::string synopsis;
  std::string command_sections;
  for (const CLI::App* command : GetVisibleCommands(app)) {
    synopsis += ".B relievo " + command->get_name() + "\n";
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_positional()) synopsis += ".I " + option->get_name() + "\n";
    }
    synopsis += "[options]\n.br\n";
    command_sections += std::format(".SS {}\n{}.\n{}", command->get_name(),
                                    command->get_description(), FormatOptionEntries(*command));
  }
  return std::format(
      ".TH RELIEVO 1 \"\" \"Relievo {}\"\n.ad l\n.nh\n.SH NAME\nrelievo \\- reconstruct scenes "
      "from images\n"
      ".SH SYNOPSIS\n{}.SH DESCRIPTION\n{}\n.SH GLOBAL OPTIONS\n{}.SH COMMANDS\n{}"
      ".SH EXIT STATUS\n0 on success, 1 on failure, 2 for a usage error.\n"
      ".SH SEE ALSO\nThe manual in\n.IR share/doc/relievo .\n",
      RELIEVO_VERSION, synopsis, app.get_description(), FormatOptionEntries(app), command_sections);
}

std::string FormatBashCompletion(const CLI::App& app) {
  std::vector<const CLI::App*> commands = GetVisibleCommands(app);
  std::vector<std::string> command_names(commands.size());
  std::ranges::transform(commands, command_names.begin(), &CLI::App::get_name);
  commands.push_back(&app);
  std::string flag_cases;
  std::string value_cases;
  for (const CLI::App* command : commands) {
    const std::string pattern = command == &app ? "*" : command->get_name();
    std::vector<std::string> flag_names;
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : GetFlagNames(*option)) {
        flag_names.push_back(name);
        if (const std::string choices = JoinChoices(*option, " "); !choices.empty())
          value_cases += std::format("    {}:{}) words='{}' ;;\n", pattern, name, choices);
      }
    }
    flag_cases +=
        std::format("        {}) words+=' {}' ;;&\n", pattern, JoinValues(flag_names, " "));
  }
  return std::format(R"sh(_relievo() {{
  local word command= words= current=${{COMP_WORDS[COMP_CWORD]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in {}) command=$word; break ;; esac
  done
  case $command:${{COMP_WORDS[COMP_CWORD-1]}} in
{}    *)
      [[ $command ]] || words='{}'
      [[ $current == -* ]] && case $command in
{}      esac ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _relievo relievo
)sh",
                     JoinValues(command_names, "|"), value_cases, JoinValues(command_names, " "),
                     flag_cases);
}

}  // namespace relievo
