pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
triroute_layer(io USES core LINKS PkgConfig::ZIP)

pkg_check_modules(IMAGES REQUIRED IMPORTED_TARGET libjpeg libdeflate libexif)
target_link_libraries(triroute_io PRIVATE PkgConfig::IMAGES)
set_source_files_properties(image_layout.cpp image_png.cpp image_png_rows.cpp PROPERTIES COMPILE_OPTIONS -O3)
