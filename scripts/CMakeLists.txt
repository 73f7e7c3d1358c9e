# The generator of docs/operators.md, and targets that write and check that page.
add_executable(list_operators EXCLUDE_FROM_ALL list_operators.cpp)
target_link_libraries(list_operators PRIVATE edgewise edgewise_internal)

set(page "${PROJECT_SOURCE_DIR}/docs/operators.md")
add_custom_command(OUTPUT operators.md COMMAND list_operators > operators.md DEPENDS list_operators)
add_custom_target(operators_doc COMMAND "${CMAKE_COMMAND}" -E copy operators.md "${page}" DEPENDS operators.md)
add_custom_target(check_operators_doc COMMAND diff -u "${page}" operators.md DEPENDS operators.md)
