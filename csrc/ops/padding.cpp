#include "ops/padding.h"

#include <algorithm>

#include "core/copy.h"
#include "core/slices.h"
#include "ops/called.h"
#include "ops/checked.h"
#include "ops/gathering.h"

namespace opweave::native {
namespace {

// One axis of the source, and the part of it that a negative width has not cropped.
struct Extension {
  Extension(const Tensor& x, const Shape& widths, int pair, const Shape& result)
      : axis(x.ndim() - 1 - pair),
        length(x.shape()[axis]),
        before(widths[2 * pair]),
        padded(result[axis]) {
    const int64_t after = widths[2 * pair + 1];
    first = std::max<int64_t>(checked::subtract(0, before), 0);
    kept = std::max<int64_t>(std::min(length, checked::add(length, after)), first) - first;
  }

  // The position in the source that is shown at this place of the result.
  int64_t source_of(int64_t place, std::string_view mode) const {
    const int64_t i = place - before;
    if (mode == "replicate") return std::clamp<int64_t>(i, 0, length - 1);
    if (mode == "circular") return first + checked::remainder(i - first, kept);
    const int64_t repeats_edge = mode == "symmetric";
    const int64_t period = std::max<int64_t>(2 * (length - 1 + repeats_edge), 1);
    const int64_t phase = checked::remainder(i, period);
    return std::min(phase, period - repeats_edge - phase);
  }

  int axis;
  int64_t length, before, padded, first, kept;
};

Tensor pad_with(const Tensor& x, std::span<const Extension> extensions, const Scalar& value,
                const Shape& shape) {
  const auto only_crops = [](const Extension& each) { return each.kept == each.padded; };
  // A crop needs no fill, but that is what refuses a value out of range. Zero never is.
  const Tensor result = std::ranges::all_of(extensions, only_crops) && !value.as<bool>()
                            ? Tensor(shape, x.dtype(), x.device())
                            : fill_constant(shape, x.dtype(), value, x.device());
  Tensor source = x, interior = result;
  for (const Extension& each : extensions) {
    source = sliced(source, each.axis, each.first, each.kept);
    interior = sliced(interior, each.axis, std::max<int64_t>(each.before, 0), each.kept);
  }
  copy_into(interior, source);
  return result;
}

Tensor pad_from_itself(const Tensor& x, const Extension& each, std::string_view mode) {
  const Tensor sources({each.padded}, DType::int64);
  auto* positions = reinterpret_cast<int64_t*>(sources.data());
  for (int64_t place = 0; place < each.padded; ++place) {
    positions[place] = each.source_of(place, mode);
  }
  return native::take(x, to_device(sources, x.device()), each.axis);
}

}  // namespace

Tensor pad(const Tensor& x, const Shape& widths, std::string_view mode,
           const std::optional<Scalar>& value, const Shape& shape) {
  if (mode != "constant" && value && value->as<bool>()) {
    checked::refuse("a value needs mode 'constant', not '", mode, "'");
  }
  std::vector<Extension> extensions;
  for (int pair = 0; pair < widths.size() / 2; ++pair) {
    if (widths[2 * pair] != 0 || widths[2 * pair + 1] != 0)
      extensions.emplace_back(x, widths, pair, shape);
  }
  if (mode == "constant" || extensions.empty())
    return pad_with(x, extensions, value.value_or(0), shape);
  Tensor result = x;
  for (const Extension& each : extensions) result = pad_from_itself(result, each, mode);
  return result;
}

}  // namespace opweave::native
