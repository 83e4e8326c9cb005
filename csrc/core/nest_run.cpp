#include "core/nest_run.h"

#include "core/backend.h"
#include "core/copy.h"
#include "core/iteration.h"
#include "core/slices.h"

namespace opweave {
namespace {

// Tensors of another dtype are converted this much at a time for each thread, so that the kernel
// finds them in the cache.
constexpr int64_t kSlabBytes = 512 << 10;

// With that dtype, and without the gaps that the kernel rules out. What else is broadcast stays so.
Tensor readable(const Tensor& tensor, const NestTensor& own, DType dtype) {
  const int last = tensor.ndim() - 1, subscripts = own.lengths.count;
  const int dense_axes = own.is_packed && !own.continues(subscripts - 1) ? 2 : subscripts > 0;
  bool suits = tensor.dtype() == dtype && tensor.is_aligned();
  Shape distinct = tensor.shape();
  for (int axis = 0; axis <= last; ++axis) {
    const int64_t stride = tensor.strides()[axis];
    if (distinct[axis] <= 1) continue;
    if (axis > last - dense_axes) {
      suits &= stride == itemsize(dtype) * (axis < last ? distinct[last] : 1);
    } else {
      suits &= stride % itemsize(dtype) == 0;
      if (stride == 0) distinct[axis] = 1;
    }
  }
  if (suits) return tensor;
  const Tensor copy(distinct, dtype, tensor.device());
  copy_into(copy, tensor.view(distinct, tensor.strides()));
  Strides strides = copy.strides();
  for (int axis = 0; axis <= last; ++axis) {
    if (distinct[axis] != tensor.shape()[axis]) strides[axis] = 0;
  }
  return copy.view(tensor.shape(), strides);
}

NestArgument argument_for(const NestJob& job, const NestTensor& own, const Tensor* tensor) {
  NestArgument argument{tensor, Strides::filled(job.batch.size(), 0),
                        Strides::filled(own.lengths.count, 0)};
  if (!tensor) return argument;
  const int leading = tensor->ndim() - own.rank();
  for (int i = job.batch.size() - 1, axis = leading - 1; i >= 0 && axis >= 0; --i, --axis) {
    if (tensor->shape()[axis] != 1) argument.batch_strides[i] = tensor->strides()[axis];
  }
  // The copies of a shared gradient lie along one more axis, before those of the batch.
  if (leading > job.batch.size()) argument.group_stride = tensor->strides()[0];
  for (int i = own.lengths.count - 1, axis = tensor->ndim(); i >= 0; --i) {
    argument.strides[i] =
        own.continues(i + 1)
            ? math::multiply(argument.strides[i + 1], job.lengths[own.lengths[i + 1]])
            : tensor->strides()[--axis] / itemsize(tensor->dtype());
  }
  return argument;
}

// So that a kernel gets long runs of elements.
void merge_batch(NestJob& job) {
  Shape& batch = job.batch;
  int count = 0;
  for (int axis = 0; axis < batch.size(); ++axis) {
    if (batch[axis] == 1) continue;
    const auto follows = [&](const NestArgument& argument) {
      return argument.batch_strides[count - 1] == argument.batch_strides[axis] * batch[axis];
    };
    const bool merges = count > 0 && std::ranges::all_of(job.arguments, follows);
    const int64_t length = merges ? batch[--count] * batch[axis] : batch[axis];
    for (NestArgument& each : job.arguments) each.batch_strides[count] = each.batch_strides[axis];
    batch[count++] = length;
  }
  batch.resize(count);
  for (NestArgument& argument : job.arguments) argument.batch_strides.resize(count);
  if (count > 0) return;
  batch.push_back(1);
  for (NestArgument& argument : job.arguments) argument.batch_strides.push_back(0);
}

// A GPU's kernels are compiled for the call, and so can convert one kind of half themselves.
DType dtype_for_kernel(const NestJob& job, int number, DType given, std::optional<DType>& half) {
  const NestTensor& own = job.described(number);
  const bool converts = job.device.is_cuda() && own.takes_halves && own.dtype == DType::float32;
  const bool is_half = given == DType::float16 || given == DType::bfloat16;
  if (!converts || !is_half || number >= 64 || half.value_or(given) != given) return own.dtype;
  return *(half = given);
}

nests::Fault run_whole(NestJob job, NestTensors tensors) {
  const int output_count = job.kernel.nest->outputs.count;
  std::vector<std::pair<Tensor, Tensor>> deliveries;
  std::optional<DType> half;
  for (int i = 0; i < std::ssize(tensors); ++i) {
    const NestTensor& own = job.described(i);
    std::optional<Tensor>& tensor = tensors[i];
    const DType dtype = tensor ? dtype_for_kernel(job, i, tensor->dtype(), half) : own.dtype;
    if (i >= output_count) {
      tensor = readable(*tensor, own, dtype);
    } else if (tensor && tensor->dtype() != dtype) {
      const Tensor computed(tensor->shape(), own.dtype, job.device);
      deliveries.emplace_back(*tensor, computed);
      tensor = computed;
    }
    job.arguments.push_back(argument_for(job, own, tensor ? &*tensor : nullptr));
  }
  merge_batch(job);
  const nests::Fault fault = run_nest(job);
  if (fault.number) return fault;
  for (const auto& [result, computed] : deliveries) copy_into(result, computed);
  return {};
}

// The tensor's own number for an axis of the batch, or -1 if it is the same all along that.
int own_axis(const NestJob& job, const NestTensors& tensors, int number, int axis) {
  if (!tensors[number]) return -1;
  const int own = tensors[number]->ndim() - job.described(number).rank() - job.batch.size() + axis;
  return own >= 0 && tensors[number]->shape()[own] > 1 ? own : -1;
}

// How much of that axis a slab has. Each thread gets whole elements.
int64_t slab_length(const NestJob& job, const NestTensors& tensors, int axis) {
  double bytes = 0;
  for (int i = 0; i < std::ssize(tensors); ++i) {
    const DType dtype = job.described(i).dtype;
    const bool is_converted = own_axis(job, tensors, i, axis) >= 0 && tensors[i]->dtype() != dtype;
    bytes += is_converted ? 1.0 * tensors[i]->size() * itemsize(dtype) : 0;
  }
  const int64_t length = job.batch[axis], threads = host_threads();
  if (bytes <= kSlabBytes * threads) return length;
  const auto each = std::max<int64_t>(kSlabBytes / bytes * job.elements, 1);
  return divide_up(each * threads, job.elements / length);
}

}  // namespace

nests::Fault run_nest_on(NestJob job, NestTensors tensors) {
  const auto is_long = [](int64_t length) { return length > 1; };
  const int axis = std::ranges::find_if(job.batch, is_long) - job.batch.begin();
  const bool can_split = axis < job.batch.size() && !job.shares_gradient && !job.device.is_cuda();
  const int64_t step = can_split ? slab_length(job, tensors, axis) : 0;
  if (!can_split || step >= job.batch[axis]) return run_whole(std::move(job), std::move(tensors));

  for (int i = job.kernel.nest->outputs.count; i < std::ssize(tensors); ++i) {
    const NestTensor& own = job.described(i);
    if (own_axis(job, tensors, i, axis) < 0) tensors[i] = readable(*tensors[i], own, own.dtype);
  }
  for (int64_t first = 0; first < job.batch[axis]; first += step) {
    NestJob slab = job;
    slab.batch[axis] = std::min(step, job.batch[axis] - first);
    slab.groups = slab.elements = job.elements / job.batch[axis] * slab.batch[axis];
    NestTensors parts = tensors;
    for (int i = 0; i < std::ssize(tensors); ++i) {
      const int own = own_axis(job, tensors, i, axis);
      if (own >= 0) parts[i] = sliced(*tensors[i], own, first, slab.batch[axis]);
    }
    const nests::Fault fault = run_nest_on(std::move(slab), std::move(parts));
    if (fault.number) return fault;
  }
  return {};
}

}  // namespace opweave
