triroute_layer(report USES exec energy LINKS nlohmann_json::nlohmann_json)
