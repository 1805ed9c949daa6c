#include "manifest/schema.hpp"

#include "pipeline/commands.hpp"
#include "subcommand.hpp"

namespace triroute {

Subcommand add_schema(CLI::App& app) {
  CLI::App& schema = add_command(app, "schema", "Print a JSON Schema, for editors", "> manifest.schema.json");
  const auto kind = std::make_shared<std::string>("manifest");
  schema.add_option("kind", *kind, "Whose schema (default: manifest)")->type_name(choice_type(kKeywords<SchemaKind>));
  return {&schema, [=] { return schema_command(*kind); }};
}

}  // namespace triroute
