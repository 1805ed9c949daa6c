#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>

#include "stub.hpp"

namespace {

std::vector<CUctx_st> cards;
thread_local CUcontext current = nullptr;

std::mutex mutex;
std::map<CUdeviceptr, std::vector<std::byte>> allocations;
std::map<const std::byte*, std::vector<std::byte>> pinned;
CUdeviceptr next_address = CUdeviceptr{1} << 60;

std::istringstream setting(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  std::string text = value != nullptr ? value : otherwise;
  std::replace(text.begin(), text.end(), ':', ' ');
  return std::istringstream(text);
}

bool is_pinned(const void* data) {
  const std::lock_guard lock(mutex);
  const auto* start = static_cast<const std::byte*>(data);
  auto block = pinned.upper_bound(start);
  if (block == pinned.begin()) return false;
  --block;
  return start < block->first + block->second.size();
}

CUresult queue_copy(CUstream stream, const char* name, const void* host, void* to, const void* from, std::size_t size) {
  if (current != stream->card) return CUDA_ERROR_INVALID_CONTEXT;
  if (to == nullptr || from == nullptr) return CUDA_ERROR_INVALID_VALUE;
  stub::log(name + std::string(is_pinned(host) ? " pinned " : " pageable ") + std::to_string(size));
  stream->queue.emplace_back([=] { return std::memmove(to, from, size), CUDA_SUCCESS; });
  return CUDA_SUCCESS;
}

template <typename Value, typename Given>
CUresult give(Value* to, Given value) {
  *to = value;
  return CUDA_SUCCESS;
}

}  // namespace

CUcontext stub::current_card() { return current; }

std::byte* stub::on_card(CUdeviceptr address, std::size_t size) {
  const std::lock_guard lock(mutex);
  auto block = allocations.upper_bound(address);
  if (block == allocations.begin()) return nullptr;
  --block;
  return address - block->first + size <= block->second.size() ? &block->second[address - block->first] : nullptr;
}

void stub::log(const std::string& line) {
  if (const char* path = std::getenv("STUB_LOG"))
    std::ofstream(path, std::ios::app) << std::to_string(current->bus) + ' ' + line + '\n';
}

CUresult cuInit(unsigned /*flags*/) {
  std::istringstream listed = setting("STUB_CARDS");
  for (CUctx_st card; listed >> card.bus >> card.capability >> card.memory;) {
    int bus = 0, products = 0;
    card.products_left = setting("STUB_LOSES") >> bus >> products && bus == card.bus ? products : -1;
    cards.push_back(card);
  }
  return cards.empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  static const std::map<CUresult, const char*> kNames{{CUDA_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"},
                                                      {CUDA_ERROR_LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED"}};
  return give(name, kNames.contains(error) ? kNames.at(error) : nullptr);
}

CUresult cuDriverGetVersion(int* version) {
  setting("STUB_DRIVER", "13000") >> *version;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) { return give(count, cards.size()); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) { return give(bytes, cards.at(device).memory); }

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  std::snprintf(name, length, "Stub card %d", cards.at(device).bus);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  std::memset(uuid->bytes, cards.at(device).bus, sizeof uuid->bytes);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  const CUctx_st& card = cards.at(device);
  std::map<CUdevice_attribute, int> values{{CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, card.bus},
                                           {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, card.capability / 10},
                                           {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, card.capability % 10}};
  return give(value, values[which]);
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice /*device*/, unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) { return give(context, &cards.at(device)); }
CUresult cuCtxSetCurrent(CUcontext context) { return give(&current, context); }
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, current); }

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  const std::lock_guard lock(mutex);
  *free = current->memory - current->used;
  return give(total, current->memory);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  const std::lock_guard lock(mutex);
  if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  if (size > current->memory - current->used) return CUDA_ERROR_OUT_OF_MEMORY;
  current->used += size;
  next_address += CUdeviceptr{1} << 40;
  allocations[next_address].assign(size, std::byte{0xFF});
  return give(address, next_address);
}

CUresult cuMemFree(CUdeviceptr address) {
  const std::lock_guard lock(mutex);
  current->used -= allocations.at(address).size();
  allocations.erase(address);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void** data, size_t size) {
  const std::lock_guard lock(mutex);
  std::vector<std::byte> block(size, std::byte{0xFF});
  std::byte* const start = block.data();
  pinned[start] = std::move(block);
  return give(data, start);
}

CUresult cuMemFreeHost(void* data) {
  const std::lock_guard lock(mutex);
  return pinned.erase(static_cast<std::byte*>(data)) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return queue_copy(stream, "upload", from, stub::on_card(to, size), from, size);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return queue_copy(stream, "download", to, to, stub::on_card(from, size), size);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return queue_copy(stream, "copy", nullptr, stub::on_card(to, size), stub::on_card(from, size), size);
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  stub::log("stream");
  return give(stream, new CUstream_st{current});
}

CUresult cuEventCreate(CUevent* event, unsigned flags) { return give(event, new CUevent_st{flags}); }

CUresult cuEventRecord(CUevent event, CUstream stream) {
  *event = {event->flags, stream};
  stream->queue.emplace_back([event] {
    event->time = std::chrono::steady_clock::now();
    return give(&event->reached, true);
  });
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  stub::log((event->flags & CU_EVENT_BLOCKING_SYNC) != 0 ? "sleep" : "spin");
  for (auto& queue = event->stream->queue; !event->reached; queue.erase(queue.begin())) {
    if (const CUresult status = queue.front()(); status != CUDA_SUCCESS) return status;
  }
  return CUDA_SUCCESS;
}

// Only under its first name, as in drivers before CUDA 12.8.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (!start->reached || !end->reached) return CUDA_ERROR_NOT_READY;
  return give(milliseconds, std::chrono::duration<float, std::milli>(end->time - start->time).count());
}
