#include "manifest/schema.hpp"

#include <nlohmann/json.hpp>

#include "embedded/manifest_schema_text.hpp"
#include "embedded/pixel_ops_schema_text.hpp"
#include "embedded/starter_text.hpp"
#include "manifest/job_reader.hpp"

namespace triroute {

std::string manifest_schema() {
  using Json = nlohmann::ordered_json;
  Json schema = Json::parse(embedded::manifest_schema_text);
  schema["$defs"]["pixel_op"] = Json::parse(embedded::pixel_ops_schema_text);
  // Which keys go with which kind comes from the reader, so that the two cannot disagree.
  for (std::size_t kind = 0; kind < kKeywords<Kind>.size(); ++kind) {
    schema["$defs"]["job"]["allOf"][kind]["then"]["propertyNames"]["enum"] = job_keys(static_cast<Kind>(kind));
  }
  return schema.dump(2) + '\n';
}

std::string_view starter_manifest() { return embedded::starter_text; }

}  // namespace triroute
