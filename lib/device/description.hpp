// Plain facts about devices and runtimes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "work/command.hpp"
#include "work/precision.hpp"
#include "work/roofline.hpp"

namespace triroute {

/// A physical processor.
struct Device {
  std::string id;  ///< cpu, gpu0, npu0
  DeviceClass device_class = DeviceClass::cpu;
  std::string name;
  int slots = 1;             ///< chunks that it runs at once: cores on the CPU
  std::uint64_t memory = 0;  ///< bytes; 0: not known
  std::string pci_address;   ///< 0000:01:00.0, where known
  std::string uuid;          ///< as CUDA_VISIBLE_DEVICES takes it, where known
};

/// A line of `probe`: a limit or a feature, under the name that its JSON uses.
struct Property {
  std::string name;
  std::variant<std::string, std::int64_t> value;
};

/// One runtime on one device.
struct Description {
  Device device;
  std::string runtime;  ///< one of `kRuntimes`
  std::string driver;   ///< its version: measured costs hold only while this stays the same
  std::vector<Precision> precisions;
  /// The limits of each device that the runtime itself lists on this processor.
  std::vector<std::vector<Property>> units;
};

struct SupportEntry {
  std::string operation;
  std::string data_type;
  std::string implementation;  ///< empty where it is not supported
  std::string reason;          ///< why not
};

}  // namespace triroute
