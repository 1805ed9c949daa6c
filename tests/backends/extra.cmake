target_compile_definitions(test_backends PRIVATE TRIROUTE_BINARY="$<TARGET_FILE:triroute>")
add_dependencies(test_backends triroute)
