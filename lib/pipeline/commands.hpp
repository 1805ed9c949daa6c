// Each subcommand, from its options to what it prints. They return the exit status.
#pragma once

#include "core/error.hpp"
#include "pipeline/options.hpp"

namespace triroute {

int run_command(const Options& options);
int merge_command(const Options& options);
int plan_command(const Options& options);
int probe_command(const Options& options);
/// To stdout, or to `path`, which must not exist.
int init_command(const std::string& path);
int schema_command(const std::string& word);

/// Says why a subcommand could not finish, as JSON too where that was asked for.
int report_failure(Verdict verdict, std::string_view message, bool json);

}  // namespace triroute
