// The *.schema.json files beside this one are JSON Schema with four shorthands, which are spelled out here:
//   "keys": {...}             an object with these properties and no others; null stands for an optional one left out
//   "fields": {...}           the same without nulls, and all are required but those in "optional"
//   "keywords": [...]         one of these words in any letter case, or a {variable}
//   "cases": {KEY: {WORD: S}} the schema S applies where KEY is WORD
#include "manifest/schema.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "embedded/fixture_schema_text.hpp"
#include "embedded/machine_schema_text.hpp"
#include "embedded/manifest_schema_text.hpp"
#include "embedded/pixel_ops_schema_text.hpp"
#include "embedded/report_schema_text.hpp"
#include "embedded/starter_text.hpp"
#include "embedded/steps_schema_text.hpp"
#include "embedded/values_schema_text.hpp"
#include "manifest/job_reader.hpp"

namespace triroute {
namespace {

using OrderedJson = nlohmann::ordered_json;

/// JSON Schema's patterns have no flag to ignore case.
std::string in_any_case(std::string_view word) {
  std::string pattern;
  for (const char c : word)
    pattern += std::islower(c) ? fmt::format("[{:c}{}]", std::toupper(c), c) : std::string(1, c);
  return pattern;
}

/// Editors offer the words of the first choice.
OrderedJson keyword_choices(const OrderedJson& words) {
  std::vector<std::string> patterns;
  for (const OrderedJson& word : words)
    patterns.push_back(in_any_case(word.is_string() ? word.get<std::string>() : word.dump()));
  OrderedJson choices;
  choices[0]["enum"] = words;
  choices[1]["type"] = "string";
  choices[1]["pattern"] = fmt::format("^({})$|\\{{", join(patterns, "|"));
  return choices;
}

bool is_among(const OrderedJson& object, const char* list, const std::string& key) {
  return object.contains(list) && std::ranges::count(object[list], OrderedJson(key)) > 0;
}

/// What an editor shows of a property stays outside the choice.
OrderedJson or_null(OrderedJson property) {
  OrderedJson either;
  for (const char* note : {"description", "examples"}) {
    if (property.contains(note)) either[note] = property[note];
    property.erase(note);
  }
  either["anyOf"].push_back(std::move(property));
  either["anyOf"][1]["type"] = "null";
  return either;
}

/// Readers take null for absent, except in an object whose members they count.
void admit_nulls(const OrderedJson& source, OrderedJson& schema) {
  if (source.contains("keys") && !source.contains("minProperties")) {
    for (const auto& [key, property] : schema["properties"].items()) {
      if (property.contains("description") && !is_among(source, "required", key)) property = or_null(property);
    }
  } else if (source.contains("required") && !source.contains("keys")) {
    for (const std::string key : source["required"]) schema["properties"][key]["not"]["type"] = "null";
  }
}

/// With `partial`, no field is required.
OrderedJson spelled_out(const OrderedJson& source, bool partial = false) {
  if (!source.is_structured()) return source;
  OrderedJson schema = source.is_array() ? OrderedJson::array() : OrderedJson::object();
  for (const auto& [name, given] : source.items()) {
    OrderedJson value = spelled_out(given, partial);
    if (source.is_array()) {
      schema.push_back(std::move(value));
    } else if (name == "keys" || name == "fields") {
      if (!source.contains("type")) schema["type"] = "object";

      for (const auto& field : value.items()) {
        if (name == "fields" && !partial && !is_among(source, "optional", field.key()))
          schema["required"].push_back(field.key());
      }
      schema["additionalProperties"] = false;
      schema["properties"] = std::move(value);
    } else if (name == "keywords") {
      schema["anyOf"] = keyword_choices(value);
    } else if (name == "cases") {
      for (const auto& [word, then] : value.front().items()) {
        OrderedJson branch;
        branch["if"]["required"].push_back(value.begin().key());
        branch["if"]["properties"][value.begin().key()]["pattern"] = fmt::format("^{}$", in_any_case(word));
        branch["then"] = then;
        schema["allOf"].push_back(std::move(branch));
      }
    } else if (name != "optional") {
      schema[name] = std::move(value);
    }
  }
  admit_nulls(source, schema);
  return schema;
}

OrderedJson with_definitions(std::string_view text, std::initializer_list<std::string_view> definitions) {
  OrderedJson schema = OrderedJson::parse(text);
  for (const std::string_view more : definitions) schema["$defs"].update(OrderedJson::parse(more));
  return schema;
}

OrderedJson manifest_json() {
  OrderedJson schema =
      with_definitions(embedded::manifest_schema_text,
                       {embedded::values_schema_text, embedded::pixel_ops_schema_text, embedded::steps_schema_text});
  // Which keys go with which kind comes from the reader, so that the two cannot disagree.
  for (const std::string_view kind : kKeywords<Kind>) {
    schema["$defs"]["job"]["cases"]["kind"][std::string(kind)]["propertyNames"]["enum"] =
        job_keys(*parse_keyword<Kind>(kind));
  }
  return spelled_out(schema);
}

/// What a fixture expects is any part of a report.
OrderedJson fixture_json() {
  OrderedJson report = spelled_out(OrderedJson::parse(embedded::report_schema_text), /*partial=*/true);
  OrderedJson schema = spelled_out(OrderedJson::parse(embedded::fixture_schema_text));
  schema["$defs"] = std::move(report["$defs"]);
  for (const char* key : {"$defs", "$schema", "title", "description"}) report.erase(key);
  schema["$defs"]["report"] = std::move(report);
  return schema;
}

OrderedJson schema_json(SchemaKind kind) {
  switch (kind) {
    case SchemaKind::manifest:
      return manifest_json();
    case SchemaKind::machine:
      return spelled_out(with_definitions(embedded::machine_schema_text, {embedded::values_schema_text}));
    case SchemaKind::fixture:
      return fixture_json();
    case SchemaKind::report:
      break;
  }
  return spelled_out(OrderedJson::parse(embedded::report_schema_text));
}

}  // namespace

std::string schema_text(SchemaKind kind) { return schema_json(kind).dump(2) + '\n'; }

std::string_view starter_manifest() { return embedded::starter_text; }

}  // namespace triroute
