triroute_layer(pipeline USES report backends LINKS nlohmann_json::nlohmann_json)
