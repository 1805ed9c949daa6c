# Trying every plan is the one slow thing here.
set_source_files_properties(plan/exhaustive.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_compile_definitions(test_plan PRIVATE $<$<CONFIG:Sanitized>:TRIROUTE_FEW_CASES>)
