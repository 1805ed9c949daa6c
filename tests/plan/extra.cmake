# Trying every plan is the one slow thing here.
set_source_files_properties(plan/exhaustive.cpp PROPERTIES COMPILE_OPTIONS -O2)
