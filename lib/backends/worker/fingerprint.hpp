// Text that changes whenever a driver might list other devices. Making it loads no driver.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace triroute::worker {

/// Changes when the file is replaced or rewritten, appears or goes, or changes in whether we may use it.
std::string file_fingerprint(const std::string& path);

/// The same for a shared library, named as `dlopen` takes it.
std::string library_fingerprint(const std::string& name);

/// The environment variables whose names start with one of `prefixes`.
std::string environment_fingerprint(std::span<const std::string_view> prefixes);

/// This boot, the cores allowed, and the accelerators' device nodes.
std::string hardware_fingerprint();

}  // namespace triroute::worker
