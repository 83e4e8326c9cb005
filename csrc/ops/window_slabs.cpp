#include "ops/window_slabs.h"

#include <algorithm>
#include <optional>

#include "core/slices.h"
#include "cpu/matmul/unfolded.h"
#include "cpu/threads.h"
#include "ops/called.h"
#include "ops/checked.h"

namespace opweave::native {
namespace {

// The most elements that a slab copies, unless one window has more.
constexpr int64_t kSlabSize = 1 << 21;
// So many windows repay packing or transposing the filters for them.
constexpr int64_t kFewestWindows = 224;
// A thread with slabs of its own keeps its copies in its cache.
constexpr int64_t kCachedSlabSize = 1 << 17;
// Larger filters are better cut up by the product, than packed by every thread.
constexpr int64_t kLargestOwnFilters = 1 << 20;
// In place, a vector's lanes are channels of one group.
constexpr int64_t kFewestChannels = 16;
constexpr int64_t kMostWindowsInPlace = 4096;
// An image is then transposed at the end, which takes so many terms for each element to repay.
constexpr int64_t kFewestTerms = 144;

// The axis of a slab's results that so many threads can divide evenly: examples, or else rows.
std::optional<int> axis_to_share(const Shape& result, Sought sought, int threads) {
  const auto is_even = [&](int64_t length) {
    return length % threads == 0 || length >= cpu::kEvenShare * threads;
  };
  if (is_even(result[0])) return 1;
  // The windows of neighbouring rows overlap, so two threads cannot write to them.
  if (sought != Sought::image && is_even(result[2])) return 2;
  return {};
}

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
  const auto& [weight, result, stride, dilation, groups] = convolution_;
  const int64_t weight_size = checked::prod(weight), filter_count = weight[0];
  if (device.is_cuda() || weight_size == 0) return;
  const int64_t window_size = weight_size / filter_count * groups;
  const int64_t window_count = checked::prod(result) / filter_count;

  // In place, a gradient also has to transpose the filters.
  const int64_t channels = sought == Sought::image ? weight[1] : filter_count / groups;
  are_in_place_ =
      channels >= kFewestChannels && (sought == Sought::results || window_count >= kFewestWindows);
  if (sought == Sought::image) are_in_place_ &= weight_size / (channels * groups) >= kFewestTerms;

  const double bytes_per_window =
      2.0 * sizeof(float) * window_size + weight_size / cpu::kTermsPerByte;
  const int threads = cpu::threads_for(window_count * bytes_per_window);
  const bool is_worth_sharing =
      weight_size <= kLargestOwnFilters && 2 * window_count >= kFewestWindows * threads;
  const auto axis = is_worth_sharing ? axis_to_share(result, sought, threads) : std::nullopt;
  if (axis) {
    parts_ = threads;
    shared_axis_ = *axis;
  }

  if (are_in_place_) {  // Only its results are copied.
    const int64_t count = std::clamp<int64_t>(kSlabSize / filter_count, 1, kMostWindowsInPlace);
    slab_size_ = count * std::max(window_size, filter_count);
  } else if (axis) {
    slab_size_ = std::clamp(kFewestWindows * window_size, kCachedSlabSize, kSlabSize);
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
