#include "backends/host/host_backend.hpp"

#include <algorithm>

#include "backends/host/command_program.hpp"
#include "backends/host/pixel_program.hpp"
#include "core/text.hpp"

namespace triroute {
namespace {

/// Smaller images finish before more threads have started.
constexpr double kBytesWorthAThread = 1 << 20;

class HostBackend final : public Backend {
 public:
  explicit HostBackend(const Device& cpu)
      : description_{
            .device = cpu, .runtime = "host", .driver = pixel_implementation(), .precisions = {Precision::f32}} {}

  const Description& describe() const override { return description_; }

  Support supports(const Work& work, Precision /*precision*/, int cores) const override {
    if (const auto* command = std::get_if<CommandWork>(&work.action)) {
      if (command->cores <= cores) return {.implementation = "process", .cores_per_lane = command->cores};
      return {{fmt::format(R"(the command needs {}, and the run has {}; lower "cores" or raise --cores)",
                           counted(command->cores, "core"), cores)}};
    }
    if (work.kind() == Kind::pixel) {
      const std::int64_t cores_each = cores / work.items;
      const double threads = std::min<double>(cores_each, work.input_bytes() / kBytesWorthAThread);
      return {.implementation = pixel_implementation(), .cores_per_lane = std::max(1, static_cast<int>(threads))};
    }
    if (work.kind() == Kind::abstract) return {{"an abstract job has only costs, so it needs --machine"}};
    return {.obstacles = {"the host runtime runs only commands and pixel chains"}, .other_kind = true};
  }

  Prepared prepare(const Work& work, const ProgramOptions& options) override {
    if (const auto* command = std::get_if<CommandWork>(&work.action)) return {make_command_program(*command, options)};
    return {make_pixel_program(std::get<PixelWork>(work.action), options)};
  }

  std::vector<SupportEntry> support_list(const Work* work) const override {
    std::vector<SupportEntry> list;
    if (work == nullptr || work->kind() == Kind::command) list.push_back({"command", "", "process"});
    if (work == nullptr) list.push_back({"pixel", "u8", pixel_implementation()});
    if (work != nullptr && work->kind() == Kind::pixel) {
      for (const std::string& operation : operation_names(*work))
        list.push_back({operation, "u8", pixel_implementation()});
    }
    return list;
  }

 private:
  Description description_;
};

}  // namespace

std::unique_ptr<Backend> make_host_backend(const Device& cpu) { return std::make_unique<HostBackend>(cpu); }

}  // namespace triroute
