triroute_layer(manifest USES work LINKS nlohmann_json::nlohmann_json)
triroute_embed(triroute_manifest manifest_schema_text ${CMAKE_CURRENT_SOURCE_DIR}/manifest.schema.json)
triroute_embed(triroute_manifest pixel_ops_schema_text ${CMAKE_CURRENT_SOURCE_DIR}/pixel_ops.schema.json)
triroute_embed(triroute_manifest starter_text ${PROJECT_SOURCE_DIR}/manifests/starter.json)
