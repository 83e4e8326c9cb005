#include "core/iteration.h"

#include <cstdlib>

namespace opweave {
namespace {

// A job's axes, in the order in which they will be walked.
class AxisOrder {
 public:
  explicit AxisOrder(const Job& job) : job_(job) {}

  bool empty() const { return axes_.empty(); }

  // Axes go from the least distance outwards. Of equal ones, the first added is the inner.
  void add(int axis, int64_t distance) {
    axes_.push_back({axis, distance});
    for (int i = axes_.size() - 1; i > 0 && distance < axes_[i - 1].distance; --i)
      std::swap(axes_[i], axes_[i - 1]);
  }

  Loops merged() const {
    Loops loops(job_.slot_count());
    SmallArray<int64_t, kFewSlots> strides(loops.slots());
    const int ndim = job_.shape.size();
    for (const auto [axis, distance] : axes_) {
      int64_t* stride = strides.data();
      for (const Tensor& output : job_.outputs) *stride++ = output.broadcast_stride(axis, ndim);
      for (const Input& input : job_.inputs) {
        *stride++ = input.tensor ? input.tensor->broadcast_stride(axis, ndim) : 0;
      }
      loops.add({job_.shape[axis], strides.data()});
    }
    loops.pad();
    return loops;
  }

 private:
  struct Entry {
    int axis;
    int64_t distance;
  };

  const Job& job_;
  SmallVector<Entry, 8> axes_;
};

// How far the inputs move, together, with one step along an axis or a dimension.
int64_t input_distance(const Job& job, int axis) {
  int64_t sum = 0;
  for (const Input& input : job.inputs) {
    if (input.tensor) sum += std::abs(input.tensor->broadcast_stride(axis, job.shape.size()));
  }
  return sum;
}

int64_t input_distance(const Job& job, const Dimension& dimension) {
  int64_t sum = 0;
  for (int slot = job.input_slot(0); slot < job.slot_count(); ++slot)
    sum += std::abs(dimension.strides[slot]);
  return sum;
}

}  // namespace

int64_t Loops::size() const {
  int64_t size = 1;
  for (int i = 0; i < rank_; ++i) size *= (*this)[i].length;
  return size;
}

void Loops::add(const Dimension& outer) {
  if (rank_ > 0 && continues((*this)[rank_ - 1], outer, 0, slots_)) {
    *numbers_of(rank_ - 1) *= outer.length;
  } else {
    std::copy_n(outer.strides, slots_, append(outer.length));
  }
}

void Loops::pad() {
  while (rank_ < 2) std::fill_n(append(1), slots_, 0);
}

void Loops::swap(int first, int second) {
  if (first == second) return;
  std::swap_ranges(numbers_of(first), numbers_of(first + 1), numbers_of(second));
}

// Returns where the new dimension's strides go.
int64_t* Loops::append(int64_t length) {
  numbers_.resize(numbers_.size() + 1 + slots_);
  int64_t* numbers = numbers_of(rank_++);
  numbers[0] = length;
  return numbers + 1;
}

Loops elementwise_loops(const Job& job) {
  const int ndim = job.shape.size();
  AxisOrder order(job);
  for (int axis = ndim - 1; axis >= 0; --axis) {
    if (job.shape[axis] == 1) continue;
    order.add(axis, std::abs(job.outputs[0].broadcast_stride(axis, ndim)));
  }
  return order.merged();
}

RowLoops row_loops(const Job& job, AxisSet axes) {
  AxisOrder kept(job);
  AxisOrder reduced(job);
  for (int axis = job.shape.size() - 1; axis >= 0; --axis) {
    if (job.shape[axis] == 1) continue;
    const bool keeps_place = axes[axis] && job.kernel.rows->needs_order;
    (axes[axis] ? reduced : kept).add(axis, keeps_place ? 0 : input_distance(job, axis));
  }
  RowLoops loops{kept.merged(), reduced.merged(), kept.empty()};
  if (!kept.empty() && !reduced.empty()) {
    loops.reduces_innermost =
        input_distance(job, loops.reduced[0]) < input_distance(job, loops.kept[0]);
  }
  return loops;
}

}  // namespace opweave
