triroute_layer(report USES exec energy LINKS nlohmann_json::nlohmann_json)

# report.html is one file, so the style and the scripts go into the markup.
file(GLOB page_files CONFIGURE_DEPENDS page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
file(READ page/report.css style)
set(script "")
foreach(part elements figures verdict checks samples shards timeline energy roofline decisions main)
  file(READ page/${part}.js text)
  string(APPEND script "${text}\n")
endforeach()
configure_file(page/report.html report.html @ONLY)
triroute_embed(triroute_report page_text ${CMAKE_CURRENT_BINARY_DIR}/report.html)
