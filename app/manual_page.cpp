#include <fmt/format.h>

#include "describe.hpp"
#include "embedded/manual_text.hpp"

namespace triroute {
namespace {

std::string as_roff(std::string_view text) {
  std::string roff;
  for (const char letter : text) {
    if (letter == '-') roff += '\\';
    roff += letter;
  }
  return roff;
}

std::string manual_entry(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::string name = option.get_positional() ? "" : fmt::format("\\fB{}\\fR", as_roff(option.get_name()));
  const std::string value = type.empty() ? "" : fmt::format("{}\\fI{}\\fR", name.empty() ? "" : " ", as_roff(type));
  return fmt::format(".TP\n{}{}\n{}.{}\n", name, value, as_roff(option.get_description()),
                     option.get_expected_max() > 1 ? " May be repeated." : "");
}

std::string manual_section(const CLI::App& command) {
  std::string section = fmt::format(".SS triroute {}\n{}.\n", command.get_name(), as_roff(command.get_description()));
  for (const CLI::Option* option : command.get_options([](const CLI::Option* one) { return one->get_positional(); }))
    section += manual_entry(*option);
  for (const std::string& group : command.get_groups())
    for (const CLI::Option* option : command.get_options(is_listed))
      if (option->get_group() == group && option->nonpositional() && option != command.get_help_ptr())
        section += manual_entry(*option);
  return section + fmt::format(".PP\n{}\n", as_roff(command.get_footer()));
}

}  // namespace

std::string manual_page(const CLI::App& app) {
  std::string commands;
  for (const CLI::App* command : app.get_subcommands({})) commands += manual_section(*command);
  return fmt::format(fmt::runtime(embedded::manual_text), fmt::arg("version", app.version()),
                     fmt::arg("commands", commands));
}

}  // namespace triroute
