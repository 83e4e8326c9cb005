#include "ops/window_slabs.h"

#include <algorithm>

#include "core/slices.h"
#include "cpu/threads.h"
#include "ops/called.h"
#include "ops/checked.h"

namespace opweave::native {
namespace {

// The most elements that a slab copies, unless one window has more.
constexpr int64_t kSlabSize = 1 << 21;
// A thread with slabs of its own keeps them in its cache, if they still have enough windows to
// repay packing the filters. Larger filters are better cut up by the product.
constexpr int64_t kCachedSlabSize = 1 << 17, kFewestWindows = 224, kLargestOwnFilters = 1 << 20;

// In place, a vector's lanes are channels of one group.
constexpr int64_t kFewestChannels = 16, kMostWindowsInPlace = 4096;

// Along an axis of the results.
Slab part_of(const Slab& slab, int axis, int64_t start, int64_t count) {
  return {sliced(slab.windows, axis + slab.windows.ndim() - slab.results.ndim(), start, count),
          sliced(slab.results, axis, start, count)};
}

// Into about equal parts along that axis, and further if one position is too much.
template <class Function>
void divide(const Slab& slab, int axis, int64_t most, const Function& function) {
  const int64_t size = std::max(slab.windows.size(), slab.results.size());
  if (size <= most || axis == slab.results.ndim()) return function(slab);
  const int64_t length = slab.results.shape()[axis];
  const int64_t longest = std::max<int64_t>(most / (size / length), 1);
  const int64_t parts = (length - 1) / longest + 1, step = (length - 1) / parts + 1;
  for (int64_t start = 0; start < length; start += step) {
    divide(part_of(slab, axis, start, std::min(step, length - start)), axis + 1, most, function);
  }
}

}  // namespace

Slabs::Slabs(Convolution convolution, Sought sought, Device device)
    : convolution_(std::move(convolution)), slab_size_(kSlabSize) {
  const Shape &weight = convolution_.weight, &result = convolution_.result;
  const int64_t filters = checked::prod(weight), groups = convolution_.groups;
  if (device.is_cuda() || filters == 0) return;
  const int64_t window = filters / weight[0] * groups, windows = checked::prod(result) / weight[0];

  const int64_t channels = sought == Sought::image ? weight[1] : weight[0] / groups;
  const bool transposes_filters = sought != Sought::results;
  are_in_place_ = channels >= kFewestChannels && (!transposes_filters || windows >= kFewestWindows);

  const int threads = cpu::threads_for(windows * (8.0 * window + filters / 4.0));
  // Windows of different examples never overlap, so only those may be written at once.
  for (int axis = sought == Sought::image ? 1 : 2; axis >= 1; --axis) {
    const int64_t length = result[axis == 1 ? 0 : 2];
    const bool is_even = length % threads == 0 || length >= cpu::kEvenShare * threads;
    if (is_even && 2 * windows >= kFewestWindows * threads && filters <= kLargestOwnFilters) {
      parts_ = threads;
      shared_axis_ = axis;
      slab_size_ = std::clamp(kFewestWindows * window, kCachedSlabSize, kSlabSize);
    }
  }
  if (are_in_place_) {
    const int64_t most = std::clamp<int64_t>(kSlabSize / weight[0], 1, kMostWindowsInPlace);
    slab_size_ = most * std::max(window, weight[0]);
  }
}

void Slabs::for_each(const Tensor& image, const Tensor& results,
                     const std::function<void(const Slab&, int)>& function) const {
  if (image.size() == 0 || results.size() == 0) return;
  const Slab whole{windows_of(image), opweave::moveaxis(results, {1}, {0})};
  const int64_t length = whole.results.shape()[shared_axis_];
  const BlockingScope blocking(parts_ > 1);
  cpu::parallel_for(parts_, parts_, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      const int64_t start = length * part / parts_, stop = length * (part + 1) / parts_;
      divide(part_of(whole, shared_axis_, start, stop - start), 1, slab_size_,
             [&](const Slab& slab) { function(slab, part); });
    }
  });
}

Tensor Slabs::windows_of(const Tensor& image) const {
  const auto& [weight, result, stride, dilation, groups] = convolution_;
  Shape shape;
  Strides strides;
  const auto add_axis = [&](int64_t length, int axis, int64_t step) {
    shape.push_back(length);
    strides.push_back(length == 1 ? 0 : step * image.strides()[axis]);  // Or it could overflow.
  };
  add_axis(image.shape()[1], 1, 1);
  for (int axis = 2; axis < image.ndim(); ++axis) add_axis(weight[axis], axis, dilation[axis - 2]);
  add_axis(image.shape()[0], 0, 1);
  for (int axis = 2; axis < image.ndim(); ++axis) add_axis(result[axis], axis, stride[axis - 2]);
  return image.view(shape, strides);
}

}  // namespace opweave::native
