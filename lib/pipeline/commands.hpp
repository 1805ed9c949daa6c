// Each subcommand, from its options to what it prints. They return the exit status.
#pragma once

#include "pipeline/replay.hpp"

namespace triroute {

int run_command(const Options& options);
int plan_command(const Options& options);
int probe_command(const Options& options);
int replay_command(std::span<const std::string> paths, bool json, const ArgumentParser& parse);
/// To stdout, or to `path`, which must not exist.
int init_command(const std::string& path);
int schema_command();

/// Says why a subcommand could not finish, as JSON too where that was asked for.
int report_failure(Verdict verdict, std::string_view message, bool json);

}  // namespace triroute
