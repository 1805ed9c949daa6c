pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
triroute_layer(io USES core LINKS PkgConfig::ZIP)
