// Looking at the parts of a system that may well be absent, where absence is an answer and not an error.
#pragma once

#include <string>
#include <vector>

namespace triroute {

bool path_exists(const std::string& path);

/// The paths in a folder, sorted.
std::vector<std::string> entries_of(const std::string& folder);

/// A small file's text, trimmed.
std::string read_value(const std::string& path);

/// An empty variable counts as absent.
std::string environment_value(const char* name, const std::string& otherwise = "");

/// The parts of an environment variable that colons separate.
std::vector<std::string> path_list(const char* name);

/// /sys, or the tree that TRIROUTE_SYSFS names.
std::string sysfs_root();

}  // namespace triroute
