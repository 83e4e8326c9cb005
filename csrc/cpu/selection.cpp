#include "cpu/selection.h"

#include <atomic>

#include "cpu/runs.h"
#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

using enum SelectionWalk::Slot;

constexpr int64_t kCacheLineBytes = 64;

enum class Direction { gather, scatter };

struct Interval {
  int64_t begin;
  int64_t end;
};

// Calls `visit(offsets, count)` for each stretch of the innermost loop among these steps.
template <class Visit>
void for_each_line(const Loops& loops, Interval steps, const Visit& visit) {
  const int rank = loops.dimensions.size();
  int64_t coordinates[kMaxDimensions];
  int64_t offsets[kSlotCount] = {};
  const auto move = [&](int loop, int64_t distance) {
    coordinates[loop] += distance;
    for (int slot = 0; slot < kSlotCount; ++slot)
      offsets[slot] += distance * loops[loop].strides[slot];
  };
  for (int64_t loop = 0, rest = steps.begin; loop < rank; rest /= loops[loop++].length) {
    coordinates[loop] = 0;
    move(loop, rest % loops[loop].length);
  }

  int64_t left = steps.end - steps.begin;
  int64_t count = std::min(left, loops[0].length - coordinates[0]);
  while (true) {
    visit(offsets, count);
    if ((left -= count) == 0) return;
    count = std::min(left, loops[0].length);
    if (coordinates[0] != 0) move(0, -coordinates[0]);
    int loop = 1;
    for (; coordinates[loop] + 1 == loops[loop].length; ++loop) move(loop, -coordinates[loop]);
    move(loop, 1);
  }
}

// Moves what the `accepted` indices select, and returns whether there were no others. Everything
// comes by value, as the compiler must assume that a store of bytes changes what is in memory.
template <Direction direction, class Run>
bool move_line(Run run, Cursor listed, Cursor origin, Cursor indices, int64_t count, int64_t length,
               int64_t stride, Interval accepted) {
  const auto index_at = [&](int64_t step) {
    const int64_t index = *reinterpret_cast<const int64_t*>(indices[step]);
    return index < 0 ? index + length : index;
  };
  const auto is_accepted = [&](int64_t index) {
    return static_cast<uint64_t>(index) - accepted.begin <
           static_cast<uint64_t>(accepted.end - accepted.begin);
  };
  constexpr bool gathers = direction == Direction::gather;

  if (indices.stride == 0) {
    const int64_t index = index_at(0);
    if (!is_accepted(index)) return false;
    origin.address += index * stride;
    copy_runs(run, gathers ? listed : origin, gathers ? origin : listed, count);
    return true;
  }
  bool all_accepted = true;
  for (int64_t step = 0; step < count; ++step) {
    if (const int64_t index = index_at(step); is_accepted(index)) [[likely]] {
      char* selected = origin[step] + index * stride;
      run.copy(gathers ? listed[step] : selected, gathers ? selected : listed[step]);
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
    const int64_t* strides = loops()[0].strides;
    bool all_accepted = true;
    with_run(walk_.run_bytes, [&](auto run) {
      for_each_line(loops(), steps, [&](const int64_t* offsets, int64_t count) {
        const auto cursor = [&](const Tensor& tensor, int slot) {
          return Cursor{tensor.data() + offsets[slot], strides[slot]};
        };
        all_accepted &=
            move_line<direction>(run, cursor(listed_, kListed), cursor(selection_.origin, kOrigin),
                                 cursor(selection_.indices, kIndices), count, selection_.length,
                                 selection_.stride, accepted);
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

  const Dimension& outermost = transfer.loops()[transfer.loops().dimensions.size() - 1];
  if (selection.promise == Promise::distinct) return share_steps(steps);
  if (outermost.strides[kOrigin] != 0) return share_steps(outermost.length);
  // Every thread reads all the indices and picks out its own, which pays only for whole rows.
  if (transfer.bytes_per_index() < kCacheLineBytes) return share_steps(1);
  parallel_for(selection.length, threads, [&](int64_t begin, int64_t end) {
    transfer.move<Direction::scatter>(transfer.all_steps(), {begin, end});
  });
}

}  // namespace opweave::cpu
