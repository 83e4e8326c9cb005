#include "core/outputs.h"

#include "core/copy.h"
#include "core/error.h"
#include "core/overlap.h"

namespace opweave {

void Outputs::grow() {
  Tensor* const larger = std::allocator<Tensor>().allocate(2 * capacity_);
  std::uninitialized_move_n(tensors_, count_, larger);
  release();
  tensors_ = larger;
  capacity_ *= 2;
}

void check_out(const Tensor& out, const Shape& shape, DType dtype, bool exact_dtype) {
  if (out.shape() != shape) {
    fail(Error::Kind::value, "the result has shape ", shape, ", but out has ", out.shape());
  }
  if (exact_dtype ? out.dtype() != dtype : !casts_within_kind(dtype, out.dtype())) {
    fail(Error::Kind::type, "the result has dtype ", dtype, ", which cannot be stored in ",
         out.dtype());
  }
  check_writable(out);
}

void check_distinct(std::span<const Tensor* const> outs) {
  for (size_t later = 1; later < outs.size(); ++later) {
    for (size_t earlier = 0; outs[later] && earlier < later; ++earlier) {
      if (outs[earlier] && may_share_elements(*outs[earlier], *outs[later])) {
        fail(Error::Kind::value, "out[", earlier, "] and out[", later, "] may share memory");
      }
    }
  }
}

void deliver_each(std::span<Tensor> results, const Tensor* const* outs) {
  check_distinct({outs, results.size()});
  for (size_t i = 0; i < results.size(); ++i) {
    if (outs[i] == nullptr) continue;
    check_out(*outs[i], results[i].shape(), results[i].dtype(), false);
    check_same_device(outs[i]->device(), results[i].device());
    // A composition's result can be a view of an operand, which can be another result's `out`.
    for (Tensor& other : results) {
      if (&other != &results[i] && may_overlap(*outs[i], other)) {
        other = converted(other, other.dtype());
      }
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (outs[i] == nullptr) continue;
    copy_into(*outs[i], results[i]);
    results[i] = *outs[i];
  }
}

}  // namespace opweave
