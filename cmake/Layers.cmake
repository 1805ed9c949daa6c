# triroute_layer(FOLDER [USES folder...] [LINKS library...])
# Builds lib/FOLDER as the target triroute_FOLDER (a slash becomes an underscore). Its headers are reachable only
# through a link in the build tree, so a folder can include just the folders that it USES.
function(triroute_layer folder)
  cmake_parse_arguments(ARG "FLAT" "" "USES;LINKS" ${ARGN})
  string(REPLACE "/" "_" name ${folder})
  set(source_dir ${PROJECT_SOURCE_DIR}/lib/${folder})
  set(include_dir ${PROJECT_BINARY_DIR}/layers/${name})
  get_filename_component(link_parent ${include_dir}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${link_parent})
  file(CREATE_LINK ${source_dir} ${include_dir}/${folder} SYMBOLIC)

  if(ARG_FLAT)
    file(GLOB sources CONFIGURE_DEPENDS ${source_dir}/*.cpp)
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${source_dir}/*.cpp)
  endif()
  add_library(triroute_${name} STATIC ${sources})
  list(TRANSFORM ARG_USES REPLACE "/" "_")
  list(TRANSFORM ARG_USES PREPEND triroute_)
  foreach(used ${ARG_USES})
    if(NOT TARGET ${used})
      message(FATAL_ERROR "lib/${folder} uses ${used}, which is not above it in lib/CMakeLists.txt")
    endif()
  endforeach()
  target_include_directories(triroute_${name} PUBLIC ${include_dir})
  target_link_libraries(triroute_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LINKS})
endfunction()

# triroute_embed(TARGET SYMBOL FILE)
# Makes FILE's text available to TARGET as `triroute::embedded::SYMBOL`, in the header "embedded/SYMBOL.hpp".
function(triroute_embed target symbol path)
  set(root ${PROJECT_BINARY_DIR}/generated/${target})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  file(CONFIGURE OUTPUT ${root}/embedded/${symbol}.hpp @ONLY CONTENT [[#pragma once
#include <string_view>
namespace triroute::embedded {
inline constexpr std::string_view @symbol@ = R"embedded(@text@)embedded";
}
]])
  target_include_directories(${target} PRIVATE ${root})
endfunction()
