find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
triroute_layer(core LINKS OpenSSL::Crypto PkgConfig::XXHASH nlohmann_json::nlohmann_json)
target_link_libraries(triroute_core PUBLIC fmt::fmt Threads::Threads)
