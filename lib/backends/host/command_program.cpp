#include "backends/host/command_program.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>

#include "backends/host/command_capture.hpp"
#include "backends/host/command_files.hpp"
#include "core/quantity.hpp"
#include "core/text.hpp"
#include "io/console.hpp"

namespace triroute {
namespace {

/// The end of what a failed command said, which is where the cause usually is.
std::string last_words(const Captured& captured) {
  constexpr std::size_t kLongest = 1000;
  const std::string_view said =
      trim(trim(captured.messages).empty() ? captured.output.bytes.view() : captured.messages);
  if (said.empty()) return {};
  return said.size() <= kLongest ? fmt::format(": {}", said)
                                 : fmt::format(": ...{}", said.substr(said.size() - kLongest));
}

std::vector<std::string> accelerator_settings(const Device& device) {
  std::vector<std::string> settings{"TRIROUTE_DEVICE=" + device.id};
  if (device.device_class != DeviceClass::gpu) return settings;
  const std::string number = device.id.substr(device.id.find_last_not_of("0123456789") + 1);
  settings.push_back("CUDA_VISIBLE_DEVICES=" + (!device.uuid.empty() ? device.uuid : number.empty() ? "0" : number));
  settings.emplace_back("CUDA_DEVICE_ORDER=PCI_BUS_ID");
  return settings;
}

class CommandProgram final : public Program {
 public:
  CommandProgram(const CommandWork& work, ProgramOptions options)
      : work_(work), options_(std::move(options)), cancelled_(eventfd(0, EFD_CLOEXEC)) {
    if (!cancelled_) throw Error("cannot watch commands: {}", errno_text());
  }

  std::unique_ptr<Lane> open_lane(int /*index*/) override { return std::make_unique<CommandLane>(*this); }
  void cancel() override { eventfd_write(cancelled_.get(), 1); }

 private:
  class CommandLane final : public Lane {
   public:
    explicit CommandLane(const CommandProgram& program)
        : work_(program.work_), options_(program.options_), program_(program) {}

    ChunkResult run(const Chunk& chunk) override {
      try {
        return {.items = run_process(chunk)};
      } catch (const Error& error) {
        return {.items = std::vector(chunk.items.size(), Item{.error = error.what()})};
      }
    }

   private:
    std::vector<Item> run_process(const Chunk& chunk) {
      CommandFiles files(work_, options_, chunk);
      Launch launch = launch_for(files);
      const std::string name = launch.argv.front();
      const bool stdout_is_result = !work_.names(Placeholder::output) && !work_.names(Placeholder::outputs);
      Captured captured = run_captured(std::move(launch), {.timeout = options_.item_timeout * chunk.items.size(),
                                                           .cancel_descriptor = program_.cancelled_.get(),
                                                           .keep_stdout = stdout_is_result,
                                                           .scratch_folder = options_.scratch_folder});
      if (captured.wait_status != 0) {
        const bool answered = work_.check && WIFEXITED(captured.wait_status);
        return std::vector(
            chunk.items.size(),
            Item{.error = fmt::format("{}: {}{}", name, describe_exit(captured.wait_status), last_words(captured)),
                 .failed_check = answered});
      }
      if (!captured.messages.empty()) print_message(captured.messages);
      return files.results(std::move(captured.output));
    }

    Launch launch_for(CommandFiles& files) {
      const auto value_of = [&](Placeholder placeholder) { return files.value_of(placeholder); };
      Launch launch{.cwd = work_.cwd};
      for (const Pattern& argument : work_.argv) launch.argv.push_back(argument.fill(value_of));
      if (options_.held) launch.environment = accelerator_settings(*options_.held);
      launch.environment.push_back("PWD=" + work_.cwd);
      std::string search_path = inherited_search_path();
      for (const auto& [name, value] : work_.env) {
        const std::string prefix = name + "=";
        std::erase_if(launch.environment, [&](const std::string& setting) { return setting.starts_with(prefix); });
        const std::string& setting = launch.environment.emplace_back(prefix + value.fill(value_of));
        if (name == "PATH") search_path = setting.substr(prefix.size());
      }
      // Searching costs a tenth of a trivial command, so the last answer is kept.
      if (std::string query = launch.argv.front() + '\0' + search_path; query != searched_ || found_.empty()) {
        found_ = find_program(launch.argv.front(), work_.cwd, search_path);
        searched_ = std::move(query);
      }
      if (found_.empty()) throw Error("{}: no such program, or it is not executable", launch.argv.front());
      launch.program = found_;
      return launch;
    }

    const CommandWork& work_;
    const ProgramOptions& options_;
    const CommandProgram& program_;
    std::string searched_;
    std::string found_;
  };

  const CommandWork& work_;
  ProgramOptions options_;
  Descriptor cancelled_;
};

}  // namespace

std::unique_ptr<Program> make_command_program(const CommandWork& work, const ProgramOptions& options) {
  return std::make_unique<CommandProgram>(work, options);
}

}  // namespace triroute
