#include "cpu/selection/selection.h"

#include <atomic>
#include <cstdlib>

#include "cpu/selection/runs.h"
#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

using enum SelectionWalk::Slot;

constexpr int64_t kCacheLineBytes = 64;

// Jumps within more memory than this miss the caches, and are worth announcing some steps ahead.
constexpr int64_t kFarBytes = 4 << 20;
constexpr int64_t kStepsAhead = 48;

// Shorter lines cost more to start than to move, so a block of them is walked column by column.
constexpr int64_t kShortLine = 8;
constexpr int64_t kBlockLines = 128;

enum class Direction { gather, scatter };

struct Interval {
  int64_t begin;
  int64_t end;
};

// Steps along one loop.
struct Line {
  Cursor listed;
  Cursor origin;
  Cursor indices;
  int64_t count;
};

// Calls `visit(offsets, count, lines)` for blocks that cover these steps in order. Each has
// `count` steps of the innermost loop for each of `lines` steps of the next.
template <class Visit>
void for_each_block(const Loops& loops, Interval steps, const Visit& visit) {
  int64_t coordinates[kMaxDimensions];
  int64_t offsets[SelectionWalk::kSlotCount] = {};
  const auto move = [&](int loop, int64_t distance) {
    coordinates[loop] += distance;
    for (int slot = 0; slot < SelectionWalk::kSlotCount; ++slot)
      offsets[slot] += distance * loops[loop].strides[slot];
  };
  int64_t rest = steps.begin;
  for (int loop = 0; loop < loops.rank(); rest /= loops[loop++].length) {
    coordinates[loop] = 0;
    move(loop, rest % loops[loop].length);
  }

  for (int64_t left = steps.end - steps.begin;;) {
    const int64_t count = std::min(left, loops[0].length - coordinates[0]);
    int64_t lines = 1;
    if (count == loops[0].length) {
      lines = std::min(kBlockLines, loops[1].length - coordinates[1]);
      if (lines * count > left) lines = left / count;
    }
    visit(offsets, count, lines);
    if ((left -= lines * count) == 0) return;
    move(0, -coordinates[0]);
    move(1, lines - 1);
    int loop = 1;
    for (; coordinates[loop] + 1 == loops[loop].length; ++loop) move(loop, -coordinates[loop]);
    move(loop, 1);
  }
}

template <Direction direction, class Run>
void move_run(Run run, char* listed, char* selected) {
  direction == Direction::gather ? run.copy(listed, selected) : run.copy(selected, listed);
}

// The usual line, with contiguous indices into one row. It stops at the first index that is
// negative or too large, and returns its step. Out of line, it has every register to itself.
template <Direction direction, bool prefetches, class Run>
[[gnu::noinline]] int64_t move_plain(Run run, Cursor listed, Cursor row, uint64_t length,
                                     const uint64_t* indices, int64_t count) {
#pragma GCC unroll 4
  for (int64_t step = 0; step < count; ++step) {
    if constexpr (prefetches) {
      const uint64_t offset = indices[step + kStepsAhead] * row.stride;  // It may be anything.
      __builtin_prefetch(reinterpret_cast<char*>(reinterpret_cast<uint64_t>(row.address) + offset));
    }
    const uint64_t index = indices[step];
    if (index >= length) [[unlikely]]
      return step;
    move_run<direction>(run, listed[step], row[index]);
  }
  return count;
}

// Moves what the `accepted` indices select, and returns whether there were no others. Everything
// comes by value, as the compiler must assume that a store of bytes changes what is in memory.
template <Direction direction, class Run>
bool move_line(Run run, Line line, int64_t length, int64_t stride, Interval accepted) {
  const auto [listed, origin, indices, count] = line;
  const auto index_at = [&](int64_t step) {
    const int64_t index = *reinterpret_cast<const int64_t*>(line.indices[step]);
    return index < 0 ? index + length : index;
  };
  const auto is_accepted = [&](int64_t index) {
    return static_cast<uint64_t>(index) - accepted.begin <
           static_cast<uint64_t>(accepted.end - accepted.begin);
  };

  if (indices.stride == 0) {
    const int64_t index = index_at(0);
    if (!is_accepted(index)) return false;
    const Cursor selected{origin.address + index * stride, origin.stride};
    constexpr bool gathers = direction == Direction::gather;
    copy_runs(run, gathers ? listed : selected, gathers ? selected : listed, count);
    return true;
  }

  int64_t step = 0;
  if (indices.stride == sizeof(int64_t) && origin.stride == 0 &&
      accepted.end - accepted.begin == length) {
    const auto* plain = reinterpret_cast<const uint64_t*>(indices.address);
    const Cursor row{origin.address, stride};
    if (count > kStepsAhead && length * std::abs(stride) > kFarBytes)
      step = move_plain<direction, true>(run, listed, row, length, plain, count - kStepsAhead);
    step += move_plain<direction, false>(run, listed.from(step), row, length, plain + step,
                                         count - step);
  }
  bool all_accepted = true;
  for (; step < count; ++step) {
    if (const int64_t index = index_at(step); is_accepted(index)) [[likely]] {
      move_run<direction>(run, listed[step], origin[step] + index * stride);
    } else {
      all_accepted = false;
    }
  }
  return all_accepted;
}

class Transfer {
 public:
  Transfer(const Selection& selection, const Tensor& listed)
      : selection_(selection), listed_(listed), walk_(selection, listed) {}

  const Loops& loops() const { return walk_.loops; }
  Interval all_steps() const { return {0, loops().size()}; }
  Interval all_indices() const { return {0, selection_.length}; }

  // A step that jumps costs about as much as this many more bytes in sequence.
  double bytes() const { return (2.0 * walk_.run_bytes + 16) * loops().size(); }

  // How much is moved for each index that is read.
  int64_t bytes_per_index() const {
    return walk_.run_bytes * (loops()[0].strides[kIndices] == 0 ? loops()[0].length : 1);
  }

  template <Direction direction>
  bool move(Interval steps, Interval accepted) const {
    // If only the indices move along both loops, the order decides which repeat wins.
    const bool may_turn = direction == Direction::gather || loops()[0].strides[kOrigin] != 0 ||
                          loops()[1].strides[kOrigin] != 0;
    bool all_accepted = true;
    for_each_block(loops(), steps, [&](const int64_t* offsets, int64_t count, int64_t lines) {
      const bool turns = may_turn && count < std::min(kShortLine, lines);
      if (turns) std::swap(count, lines);
      with_run(walk_.run_bytes, [&](auto run) {
        for (int64_t i = 0; i < lines; ++i) {
          const auto cursor = [&](const Tensor& tensor, int slot) {
            return Cursor{tensor.data() + offsets[slot] + i * loops()[!turns].strides[slot],
                          loops()[turns].strides[slot]};
          };
          const Line line{cursor(listed_, kListed), cursor(selection_.origin, kOrigin),
                          cursor(selection_.indices, kIndices), count};
          all_accepted &=
              move_line<direction>(run, line, selection_.length, selection_.stride, accepted);
        }
      });
    });
    return all_accepted;
  }

 private:
  const Selection& selection_;
  const Tensor& listed_;
  SelectionWalk walk_;
};

}  // namespace

bool gather(const Tensor& result, const Selection& selection) {
  const Transfer transfer(selection, result);
  const BlockingScope blocking(is_long(transfer.bytes()));
  std::atomic<bool> in_range = true;
  parallel_for(transfer.loops().size(), threads_for(transfer.bytes()),
               [&](int64_t begin, int64_t end) {
                 if (!transfer.move<Direction::gather>({begin, end}, transfer.all_indices()))
                   in_range = false;
               });
  return in_range;
}

// The last of repeated indices must win, so each element of the target belongs to one thread.
void scatter(const Selection& selection, const Tensor& values) {
  const Transfer transfer(selection, values);
  const BlockingScope blocking(is_long(transfer.bytes()));
  const int threads = threads_for(transfer.bytes());
  const int64_t steps = transfer.loops().size();
  const auto share_steps = [&](int64_t parts) {
    parallel_for(parts, threads, [&](int64_t begin, int64_t end) {
      transfer.move<Direction::scatter>({steps / parts * begin, steps / parts * end},
                                        transfer.all_indices());
    });
  };

  const Loops& loops = transfer.loops();
  const Dimension outermost = loops[loops[1].length == 1 ? 0 : loops.rank() - 1];
  if (selection.promise == Promise::distinct) return share_steps(steps);
  if (outermost.strides[kOrigin] != 0) return share_steps(outermost.length);
  // Every thread reads all the indices and picks out its own, which pays only for whole rows.
  if (transfer.bytes_per_index() < kCacheLineBytes) return share_steps(1);
  parallel_for(selection.length, threads, [&](int64_t begin, int64_t end) {
    transfer.move<Direction::scatter>(transfer.all_steps(), {begin, end});
  });
}

}  // namespace opweave::cpu
