#include "driver/sectors.h"

#include "driver/driver.h"
#include "driver/grid.h"

namespace standin {
namespace {

constexpr uintptr_t kSectorBytes = 32;

uint64_t mixed(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
}

}  // namespace

SectorCounter::Call& SectorCounter::Progress::call_in(void* const* frame) {
  const auto has_returned = [&](const Call& call) {
    return call.frame < frame || (call.frame == frame && call.returns_to != frame[1]);
  };
  for (; !calls.empty() && has_returned(calls.back()); calls.pop_back()) {
    loops.resize(calls.back().outer_loops);
  }
  if (calls.empty() || calls.back().frame != frame) {
    calls.push_back({frame, frame[1], nullptr, loops.size()});
  }
  return calls.back();
}

SectorCounter::Progress& SectorCounter::progress_of(unsigned thread) {
  if (thread >= threads_.size()) threads_.resize(thread + 1);
  return threads_[thread];
}

void SectorCounter::reach(unsigned thread, void* const* frame) {
  Progress& progress = progress_of(thread);
  Call& call = progress.call_in(static_cast<void* const*>(frame[0]));
  const void* place = frame[1];
  std::vector<Loop>& loops = progress.loops;
  const auto is_in_own_loop = [&] { return loops.size() > call.outer_loops; };
  while (is_in_own_loop() && (place < loops.back().first || place > loops.back().last)) {
    loops.pop_back();
  }
  if (place <= call.place) {
    if (!is_in_own_loop() || loops.back().first != place) loops.push_back({place, call.place, 0});
    ++loops.back().turn;
  }
  call.place = place;
}

void SectorCounter::touch(const Module& module, unsigned thread, uintptr_t address, size_t size,
                          void* const* frame) {
  if (!driver->memory.is_device_address(reinterpret_cast<void*>(address))) return;
  Allocation* block = driver->memory.find(address);
  if (!block) return;
  if (address < block->begin || address + size > block->end) {
    abandon_grid({CUDA_ERROR_ILLEGAL_ADDRESS, "touched the slack beside an allocation"});
  }

  Progress& progress = progress_of(thread);
  progress.call_in(static_cast<void* const*>(frame[0]));
  uint64_t request = mixed(block->begin, thread / kWarpSize);
  for (const Loop& loop : progress.loops) request = mixed(request, loop.turn);
  for (; module.holds(frame[1]); frame = static_cast<void* const*>(frame[0])) {
    request = mixed(request, reinterpret_cast<uintptr_t>(frame[1]));
  }
  for (uintptr_t sector = address / kSectorBytes; sector * kSectorBytes < address + size;
       ++sector) {
    if (!moved_.insert(mixed(request, sector)).second) continue;
    ++block->sectors;
    ++driver->sectors;
  }
}

}  // namespace standin
