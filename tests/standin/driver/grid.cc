// A fiber runs threads to their end, one after another. Only a thread that has to wait keeps its
// fiber, so a kernel that never synchronises uses one for the whole block.
#include "driver/grid.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include "driver/fiber.h"
#include "driver/sectors.h"

constexpr size_t kSharedCanaryBytes = 1024;

// A kernel declares its dynamic shared memory under this name, outside any namespace.
alignas(16) thread_local unsigned char dynamic_shared[standin::kMaxRequestedSharedBytes +
                                                      kSharedCanaryBytes];

namespace standin {
namespace {

// Visits 0 to count - 1 in long strides from the middle, so neighbours run in either order.
template <class Visit>
void scramble(uint64_t count, Visit visit) {
  uint64_t stride = count / 8 * 5 + count % 8 * 5 / 8;
  while (std::gcd(stride, count) != 1) ++stride;
  for (uint64_t i = 0, at = count / 2; i < count; ++i, at = (at + stride) % count) {
    if (!visit(at)) return;
  }
}

uint64_t volume(Dim3 size) { return uint64_t{size.x} * size.y * size.z; }

Dim3 unflatten(uint64_t flat, Dim3 size) {
  return {unsigned(flat % size.x), unsigned(flat / size.x % size.y),
          unsigned(flat / size.x / size.y)};
}

struct Thread {
  Dim3 index;
  unsigned number;
  Fiber fiber = nullptr;
  unsigned mask = 0, source_lane = 0;  // Of the shuffle that it is in.
  uint64_t offered = 0, received = 0;
};

uint64_t received_by(const Thread& member, const Thread* warp) {
  if (member.source_lane != kMatchingLanes) {
    bool source_is_named = member.mask >> member.source_lane & 1;
    return source_is_named ? warp[member.source_lane].offered : UINT64_MAX / 255 * kJunk;
  }
  unsigned matching = 0;
  for (unsigned rest = member.mask; rest; rest &= rest - 1) {
    if (warp[std::countr_zero(rest)].offered == member.offered) matching |= rest & -rest;
  }
  return matching;
}

class Grid {
 public:
  static inline Grid* running;

  Grid(const Launch& launch, const void* parameter);
  Fault run();
  [[noreturn]] void abandon(Fault fault);

 private:
  void run_block(uint64_t block);
  [[noreturn]] void run_new_threads();
  void enter(Thread& thread);
  Fiber next_fiber();
  void suspend();
  void barrier(int line);
  uint64_t shuffle(unsigned mask, uint64_t bits, unsigned source_lane);

  const Launch& launch_;
  const void* parameter_;
  Machine& machine_;
  std::span<unsigned char> shared_memory_;
  std::vector<Thread> threads_;
  std::vector<Thread*> start_order_;
  std::vector<Thread*> runnable_;
  std::vector<Thread*> at_barrier_;
  unsigned shuffling_lanes_[kMaxBlockThreads / kWarpSize] = {};
  Thread* current_ = nullptr;
  size_t started_ = 0, finished_ = 0;
  unsigned stacks_used_ = 0;
  int barrier_line_ = 0;
  Fiber host_ = nullptr;
  Fault fault_;
  SectorCounter sectors_;
};

Grid::Grid(const Launch& launch, const void* parameter)
    : launch_(launch),
      parameter_(parameter),
      machine_(launch.function->module.machine()),
      shared_memory_(launch.function->module.shared_memory()) {
  machine_.block_size = launch.block_size;
  machine_.grid_size = launch.grid_size;
  machine_.barrier = [](int line) { running->barrier(line); };
  machine_.shuffle = [](unsigned mask, unsigned long long bits,
                        unsigned source_lane) -> unsigned long long {
    return running->shuffle(mask, bits, source_lane);
  };
  machine_.touch = [](unsigned long long address, unsigned long long size, void* const* frame) {
    running->sectors_.touch(running->launch_.function->module, running->current_->number, address,
                            size, frame);
  };
  machine_.reach = [](void* const* frame) {
    if (running && running->current_) running->sectors_.reach(running->current_->number, frame);
  };

  unsigned count = volume(launch.block_size);
  for (unsigned i = 0; i < count; ++i) threads_.push_back({unflatten(i, launch.block_size), i});
  // Warp by warp, so that each gets as far ahead of the others as barriers allow.
  scramble((count + kWarpSize - 1) / kWarpSize, [&](unsigned warp) {
    unsigned first = warp * kWarpSize;
    scramble(std::min(kWarpSize, count - first), [&](unsigned lane) {
      start_order_.push_back(&threads_[first + lane]);
      return true;
    });
    return true;
  });
}

Fault Grid::run() {
  running = this;
  scramble(volume(launch_.grid_size), [&](uint64_t block) {
    run_block(block);
    std::ranges::reverse(start_order_);  // A race that one order hides, the other shows.
    return !fault_;
  });
  running = nullptr;
  return fault_;
}

void Grid::run_block(uint64_t block) {
  machine_.block_index = unflatten(block, launch_.grid_size);
  std::ranges::fill(shared_memory_, kJunk);
  const std::span canary(dynamic_shared + launch_.dynamic_bytes, kSharedCanaryBytes);
  std::memset(dynamic_shared, kJunk, launch_.dynamic_bytes + canary.size());
  sectors_ = {};
  started_ = finished_ = stacks_used_ = 0;
  switch_fiber(&host_, next_fiber());
  if (!fault_ && finished_ < threads_.size()) {
    fault_ = {CUDA_ERROR_LAUNCH_FAILED, "not all named threads reached a barrier or shuffle"};
  }
  if (!fault_ && std::ranges::count(canary, kJunk) != std::ssize(canary)) {
    fault_ = {CUDA_ERROR_ILLEGAL_ADDRESS, "wrote past the end of dynamic shared memory"};
  }
}

void Grid::run_new_threads() {
  auto run_thread = launch_.function->kernel.run_thread;
  do {
    enter(*start_order_[started_++]);
    run_thread(parameter_);
    ++finished_;
  } while (runnable_.empty() && started_ < threads_.size());
  Fiber spent;
  switch_fiber(&spent, next_fiber());
  __builtin_unreachable();
}

void Grid::enter(Thread& thread) {
  current_ = &thread;
  machine_.thread_index = thread.index;
  machine_.lane = thread.number % kWarpSize;
}

Fiber Grid::next_fiber() {
  if (!runnable_.empty()) {
    enter(*runnable_.back());
    runnable_.pop_back();
    return current_->fiber;
  }
  if (started_ == threads_.size()) return host_;
  return make_fiber(stacks_used_++, [] { running->run_new_threads(); });
}

void Grid::suspend() {
  Fiber* self = &current_->fiber;
  switch_fiber(self, next_fiber());
}

void Grid::abandon(Fault fault) {
  fault_ = fault;
  Fiber spent;
  switch_fiber(&spent, host_);
  __builtin_unreachable();
}

void Grid::barrier(int line) {
  if (!at_barrier_.empty() && line != barrier_line_) {
    abandon({CUDA_ERROR_LAUNCH_FAILED, "threads of a block reached different barriers"});
  }
  barrier_line_ = line;
  if (at_barrier_.size() + 1 == threads_.size()) return runnable_.swap(at_barrier_);
  at_barrier_.push_back(current_);
  suspend();
}

uint64_t Grid::shuffle(unsigned mask, uint64_t bits, unsigned source_lane) {
  Thread& self = *current_;
  unsigned lane = self.number % kWarpSize;
  if (!(mask >> lane & 1)) {
    abandon({CUDA_ERROR_LAUNCH_FAILED, "a shuffle's mask leaves out the calling thread"});
  }
  self.mask = mask;
  self.source_lane = source_lane;
  self.offered = bits;

  Thread* warp = &self - lane;
  unsigned& waiting = shuffling_lanes_[self.number / kWarpSize];
  waiting |= 1u << lane;
  bool complete = (waiting & mask) == mask;
  for (unsigned rest = mask; complete && rest; rest &= rest - 1) {
    complete = warp[std::countr_zero(rest)].mask == mask;
  }
  if (!complete) {
    suspend();
    return self.received;
  }

  waiting &= ~mask;
  for (unsigned rest = mask; rest; rest &= rest - 1) {
    Thread& member = warp[std::countr_zero(rest)];
    member.received = received_by(member, warp);
    if (&member != &self) runnable_.push_back(&member);
  }
  return self.received;
}

}  // namespace

Fault run_grid(const Launch& launch, const void* parameter) {
  return Grid(launch, parameter).run();
}

void abandon_grid(Fault fault) { Grid::running->abandon(fault); }

}  // namespace standin
