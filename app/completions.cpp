#include <fmt/format.h>

#include "describe.hpp"

namespace triroute {
namespace {

/// The option that `word` names, if a value has to follow it.
const CLI::Option* option_with_value(const CLI::App& command, const std::string& word) {
  const CLI::Option* option = word.starts_with("--") ? command.get_option_no_throw(word) : nullptr;
  return option != nullptr && !option->get_type_name().empty() ? option : nullptr;
}

std::string values_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  if (type == "FILE" || type == "REPORT") return ":files\n";
  if (type == "DIR") return ":folders\n";
  std::string lines;
  if (type.find('|') != std::string::npos)
    for (const std::string& word : CLI::detail::split(type, '|')) lines += word + "\t\n";
  return lines;
}

}  // namespace

std::string completions(const CLI::App& app, std::span<char*> words) {
  if (words.empty()) return "";
  const CLI::App* command = &app;
  const CLI::Option* awaiting = nullptr;
  for (const std::string word : words.first(words.size() - 1)) {
    if (word == "=") continue;  // bash makes three words of --option=value
    awaiting = awaiting != nullptr ? nullptr : option_with_value(*command, word);
    for (const CLI::App* named : command->get_subcommands({}))
      if (named->get_name() == word) command = named;
  }
  const std::string last = words.back();
  if (const std::size_t equals = last.find('='); awaiting == nullptr && equals != std::string::npos)
    awaiting = option_with_value(*command, last.substr(0, equals));
  if (awaiting != nullptr) return values_of(*awaiting);

  std::string lines;
  for (const CLI::Option* option : command->get_options(is_listed)) {
    if (option->get_positional() && !last.starts_with('-')) return values_of(*option);
    if (option->nonpositional() && last.starts_with('-'))
      lines += fmt::format("{}\t{}\n", option->get_name(), option->get_description());
  }
  for (const CLI::App* named : command->get_subcommands({}))
    lines += fmt::format("{}\t{}\n", named->get_name(), named->get_description());
  return lines;
}

}  // namespace triroute
