// A stand-in for libnvidia-ml.so.1. STUB_NVML lists its cards, each as `UUID PCI-ADDRESS WATTS MANNER`.
// Where STUB_NVML_STARTED names a file, starting the library makes it.
#include <time.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

enum Code { kSuccess = 0, kUninitialised = 1, kNotSupported = 3, kNotFound = 6, kLost = 15, kMismatch = 18 };
constexpr int kMostCards = 4;
constexpr double kFailsAfter = 0.3;

struct Card {
  char uuid[64];
  char address[32];
  double watts;
  char manner[32];

  bool is(const char* wanted) const { return std::strcmp(manner, wanted) == 0; }
};

Card cards[kMostCards];
int card_count = 0;
double started = 0;

double seconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

template <typename Field>
int find(Field Card::* field, const char* wanted, Card** found) {
  if (started == 0) return kUninitialised;
  for (int i = 0; i < card_count; ++i) {
    *found = &cards[i];
    if (std::strcmp(cards[i].*field, wanted) == 0) return kSuccess;
  }
  return kNotFound;
}

}  // namespace

extern "C" {

int nvmlInit_v2() {
  if (const char* path = std::getenv("STUB_NVML_STARTED")) {
    if (std::FILE* file = std::fopen(path, "w")) std::fclose(file);
  }
  const char* text = std::getenv("STUB_NVML");
  for (int used = 0; text != nullptr && card_count < kMostCards; text += used) {
    Card& card = cards[card_count];
    if (std::sscanf(text, "%63s %31s %lf %31s%n", card.uuid, card.address, &card.watts, card.manner, &used) != 4) break;
    ++card_count;
  }
  if (cards[0].is("mismatched")) return kMismatch;
  if (cards[0].is("never-starts")) pause();
  if (cards[0].is("slow-to-start")) usleep(500'000);
  started = seconds();
  return kSuccess;
}

const char* nvmlErrorString(int code) { return code == kLost ? "GPU is lost" : "Stub error"; }
int nvmlDeviceGetHandleByUUID(const char* uuid, Card** card) { return find(&Card::uuid, uuid, card); }
int nvmlDeviceGetHandleByPciBusId_v2(const char* address, Card** card) { return find(&Card::address, address, card); }

int nvmlDeviceGetEccMode(Card* /*card*/, unsigned* current, unsigned* pending) {
  *current = 1;
  *pending = 0;
  return kSuccess;
}

int nvmlDeviceGetMigMode(Card* card, unsigned* current, unsigned* pending) {
  *current = *pending = card->is("mig") ? 1 : 0;
  return card->is("old") ? kNotSupported : kSuccess;
}

int nvmlDeviceGetPowerUsage(Card* card, unsigned* milliwatts) {
  *milliwatts = static_cast<unsigned>(card->watts * 1000);
  return kSuccess;
}

int nvmlDeviceGetTotalEnergyConsumption(Card* card, unsigned long long* millijoules) {
  if (card->is("old")) return kNotSupported;
  double time = seconds() - started;
  if (time > kFailsAfter) {
    if (card->is("lost")) return kLost;
    if (card->is("crashes")) std::abort();
    if (card->is("hangs")) pause();
    if (card->is("freezes")) time = kFailsAfter;
  }
  const double period = card->is("frozen") ? 1e9 : card->is("coarse") ? 0.5 : 0.02;
  *millijoules = 123'456'789 + static_cast<unsigned long long>(std::floor(time / period) * period * card->watts * 1000);
  return kSuccess;
}
}
