pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
triroute_layer(exec USES cost plan LINKS PkgConfig::XXHASH)
target_compile_definitions(triroute_exec PRIVATE XXH_STATIC_LINKING_ONLY)
