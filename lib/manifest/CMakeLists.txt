triroute_layer(manifest USES work LINKS nlohmann_json::nlohmann_json)
