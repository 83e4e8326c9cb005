#include "ops/masks.h"

#include "core/copy.h"
#include "cpu/selection/masks.h"
#include "cuda/backend.h"
#include "ops/called.h"
#include "ops/selection.h"

namespace opweave {
namespace {

Tensor true_positions_on_cuda(const Tensor& mask) {
  const auto [words, counts] = cuda::pack_mask(dense(mask));
  const Tensor starts = cumulative_sum(counts, 0, DType::int64, true);
  const Tensor total = starts.view({}, {}, words.size() * starts.strides()[0]);
  Tensor positions({total.item().as<int64_t>()}, DType::int64, mask.device());
  cuda::list_positions(positions, words, starts);
  return positions;
}

Selection select_true(const Tensor& x, const Tensor& mask) {
  return select(x, {0, true_positions(mask), mask.ndim()}, Promise::distinct);
}

}  // namespace

Tensor true_positions(const Tensor& mask) {
  if (mask.device().is_cuda()) return true_positions_on_cuda(mask);
  const cpu::PackedMask packed(dense(mask));
  Tensor positions({packed.count()}, DType::int64);
  packed.list_positions(positions);
  return positions;
}

Tensor compress(const Tensor& x, const Tensor& mask) {
  check_same_device(x.device(), mask.device());
  if (x.device().is_cuda()) return gather(select_true(x, mask));
  // A copy is quicker than working out each element's coordinates.
  const std::optional<int64_t> stride = flat_stride(x, 0, x.ndim());
  if (!stride) return compress(contiguous_copy(x), mask);

  const cpu::PackedMask packed(dense(mask));
  Tensor result({packed.count()}, x.dtype());
  const int64_t size = itemsize(x.dtype());
  packed.compress({result.data(), size}, {x.data(), *stride}, size);
  return result;
}

void expand(const Tensor& target, const Tensor& mask, const Tensor& values) {
  check_same_device(target.device(), mask.device());
  const std::optional<int64_t> stride = flat_stride(target, 0, target.ndim());
  if (target.device().is_cuda() || !stride)
    return scatter(target, select_true(target, mask), values);

  const cpu::PackedMask packed(dense(mask));
  const Tensor source = assignable(target, {packed.count()}, values);
  packed.expand({target.data(), *stride}, {source.data(), source.broadcast_stride(0, 1)},
                itemsize(target.dtype()));
}

}  // namespace opweave
