#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/description.hpp"
#include "energy/power_model.hpp"
#include "work/onnx/model.hpp"

namespace triroute {

struct ProbeReport {
  struct Runtime {
    Description description;
    std::vector<SupportEntry> support;
    std::optional<Roofline> roofline;
  };

  struct Processor {
    Device device;
    DevicePower power;
    MeterStatus meter;
    std::vector<Runtime> runtimes;

    std::string meter_fix() const {
      return power.fix.empty() ? R"(none for the meter; "power" or --power lets it be modelled)" : power.fix;
    }
  };

  /// One job, or one model, on one runtime.
  struct Ability {
    std::string device;
    std::string runtime;
    std::vector<std::string> obstacles;
    std::vector<SupportEntry> operations;
  };

  struct Subject {
    std::string name;
    std::string model_sha256;
    std::vector<nn::Port> inputs;
    std::vector<nn::Port> outputs;
    std::vector<Ability> abilities;
  };

  struct Note {
    std::string subject;
    std::string problem;
    std::string fix;
  };

  bool simulated = false;
  std::vector<Processor> processors;
  std::vector<Subject> subjects;
  std::vector<Note> notes;
};

}  // namespace triroute
