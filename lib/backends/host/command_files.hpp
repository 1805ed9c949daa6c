#pragma once

#include <map>

#include "device/backend.hpp"

namespace triroute {

/// The values of one process's placeholders, and the temporary files behind them, each made when first asked for.
class CommandFiles {
 public:
  CommandFiles(const CommandWork& work, const ProgramOptions& options, const Chunk& chunk)
      : work_(work), options_(options), chunk_(chunk) {}

  std::string value_of(Placeholder placeholder);

  /// Each item's result, once the process has ended: the file that it was told to write, else its stdout.
  std::vector<Item> results(Blob standard_output);

 private:
  std::string make(Placeholder placeholder);
  std::string temporary(std::string_view suffix, std::span<const Bytes> content);
  std::string input_file(std::size_t position);
  std::string output_file(std::size_t position);
  std::string list_file(std::string (CommandFiles::*file_of)(std::size_t));
  std::string meta_file();

  const CommandWork& work_;
  const ProgramOptions& options_;
  const Chunk& chunk_;
  std::map<Placeholder, std::string> values_;
  std::vector<std::shared_ptr<void>> leases_;
  std::vector<Blob> outputs_;
};

}  // namespace triroute
