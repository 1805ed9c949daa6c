# What `cmake --install` puts in place, and the .deb that CPack makes of the same.
include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR}/triroute)

install(TARGETS triroute)
# Side by side as they are here, so that the links between them hold.
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${data})
install(DIRECTORY docs fixtures manifests DESTINATION ${data} REGEX "/(triroute-out|__pycache__)$" EXCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

install(FILES packaging/completions/triroute.bash RENAME triroute
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/completions/triroute.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
# Debian's zsh reads site-functions below /usr/local but not below /usr, and the prefix may be chosen on installing.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES \"/usr$\" AND EXISTS /etc/debian_version)
    set(folder vendor-completions)
  endif()
  file(INSTALL \"${PROJECT_SOURCE_DIR}/packaging/completions/_triroute\"
    DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATADIR}/zsh/\${folder}\")")

if(TRIROUTE_PRINTED)
  install(FILES ${TRIROUTE_PRINTED}/triroute.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(DIRECTORY ${TRIROUTE_PRINTED}/schemas DESTINATION ${data})
endif()

# OpenVINO from a wheel lives in a virtual environment, usually the checkout's, so the worker takes a copy along.
if(TARGET triroute-openvino)
  get_target_property(openvino triroute-openvino BUILD_RPATH)
  if(openvino MATCHES "/(site|dist)-packages/")
    set(copy libexec/triroute/openvino)
    install(DIRECTORY ${openvino}/ DESTINATION ${copy} FILES_MATCHING
      REGEX "/lib(openvino\\.so|openvino_(onnx|ir)_frontend|openvino_intel_[cn]pu|tbb|hwloc)[^/]*$")
    file(GLOB licences ${openvino}/../../openvino-*.dist-info/licenses)
    install(DIRECTORY ${licences} DESTINATION ${CMAKE_INSTALL_DOCDIR}/openvino)
    set_target_properties(triroute-openvino PROPERTIES INSTALL_RPATH "$ORIGIN/openvino")
  endif()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The triroute developers")
set(CPACK_PACKAGE_DESCRIPTION "triroute runs commands, pixel transforms, ONNX models, matrix products and OpenCL
kernels from one JSON manifest. It measures what each costs on each processor,
plans routes that keep a deadline and an energy budget, and ends with a verdict.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Loaded while running, where dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libclblast1, libopenblas0-pthread, pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS pci.ids)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS slurm-client)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
