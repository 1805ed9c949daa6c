#include "pipeline/commands.hpp"
#include "subcommand.hpp"

namespace triroute {

Subcommand add_init(CLI::App& app) {
  CLI::App& init = add_command(app, "init", "Print a starter manifest that runs", "> batch.json");
  const auto file = std::make_shared<std::string>();
  init.add_option("file", *file, "Write it to this new file instead")->type_name("FILE");
  return {&init, [=] { return init_command(*file); }};
}

}  // namespace triroute
