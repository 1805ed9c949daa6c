// Preloaded, it makes PoCL's devices pass for GPUs. STUB_CARDS lists them, each as `NAME PCI-ADDRESS UUID-BYTE`.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr unsigned kDeviceType = 0x1000, kDeviceName = 0x102B, kUuid = 0x106A, kPciBusInfo = 0x410F;
constexpr std::uint64_t kGpuType = 4;
constexpr int kMostCards = 4;

int position_of(void* device) {
  static void* seen[kMostCards];
  int position = 0;
  while (position < kMostCards - 1 && seen[position] != nullptr && seen[position] != device) ++position;
  seen[position] = device;
  return position;
}

}  // namespace

extern "C" int clGetDeviceInfo(void* device, unsigned query, std::size_t size, void* value, std::size_t* size_given) {
  char name[64] = {};
  unsigned address[4] = {};
  unsigned uuid_byte = 0;
  const char* text = std::getenv("STUB_CARDS");
  for (int left = position_of(device), used = 0; text != nullptr && left >= 0; --left, text += used) {
    std::sscanf(text, "%63s %x:%x:%x.%x %x%n", name, &address[0], &address[1], &address[2], &address[3], &uuid_byte,
                &used);
  }
  unsigned char uuid[16];
  std::memset(uuid, static_cast<int>(uuid_byte), sizeof uuid);
  const auto give = [&](const void* answer, std::size_t length) {
    if (value != nullptr) std::memcpy(value, answer, length);
    if (size_given != nullptr) *size_given = length;
    return 0;
  };
  if (query == kDeviceType) return give(&kGpuType, sizeof kGpuType);
  if (query == kDeviceName) return give(name, std::strlen(name) + 1);
  if (query == kUuid) return give(uuid, sizeof uuid);
  if (query == kPciBusInfo) return give(address, sizeof address);
  static auto* const real = reinterpret_cast<decltype(clGetDeviceInfo)*>(dlsym(RTLD_NEXT, "clGetDeviceInfo"));
  return real(device, query, size, value, size_given);
}
