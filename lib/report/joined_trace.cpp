#include "report/joined_trace.hpp"

#include "core/text.hpp"
#include "io/file.hpp"
#include "io/surroundings.hpp"

namespace triroute {

// A trace has an event to a line, and each shard has already given its tracks numbers of its own.
void write_joined_trace(std::span<const ShardRow> shards, std::string_view own, const TextSink& sink) {
  constexpr std::size_t kMostBytes = 256 << 20;
  const char* separator = "";
  const auto add = [&](std::string_view trace) {
    const bool in_full = trace.size() * shards.size() <= kMostBytes;
    for (std::string_view line : split_lines(trace)) {
      if (line.ends_with(',')) line.remove_suffix(1);
      if (!line.starts_with(R"({"ph":)") || !line.ends_with("}")) continue;
      const bool is_detail = line.starts_with(R"({"ph":"X")") || line.starts_with(R"({"ph":"C")") ||
                             line.find(R"("name":"thread_)") != std::string_view::npos;
      if (is_detail && !in_full) continue;
      sink(std::exchange(separator, ",\n"));
      sink(line);
    }
  };
  sink("{\"traceEvents\":[\n");
  for (const ShardRow& shard : shards) {
    if (const std::string path = shard.folder + "/trace.json"; shard.index && path_exists(path)) add(read_text(path));
  }
  add(own);
  sink("\n]}\n");
}

}  // namespace triroute
