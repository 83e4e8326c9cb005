// A large job is halved until a slab's gradients fit the cache. Each slab is summed there, and the
// halves are added in pairs. The cuts depend only on shapes and strides, and so do the bits.
#include "ops/gradient_sums.h"

#include <algorithm>

#include "core/backend.h"
#include "core/copy.h"
#include "core/slices.h"
#include "ops/called.h"
#include "ops/views.h"

namespace opweave {
namespace {

// Of all the outputs that are not kept whole. A GPU needs more to repay its launches.
constexpr int64_t kSlabBytes = 1 << 20, kCudaSlabBytes = 12 << 20;
constexpr int64_t kFewestElements = 1 << 15;

// The first of `tensors` whose order in memory a result of this shape can take.
const Tensor* model_among(const Tensors& tensors, const Shape& shape) {
  const auto found = std::ranges::find_if(tensors, [&](const Tensor& tensor) {
    return tensor.shape() == shape && !is_broadcast(tensor);
  });
  return found == tensors.end() ? nullptr : &*found;
}

}  // namespace

class GradientSums::SlabRun {
 public:
  SlabRun(const GradientSums& sums, const Job& job, AxisSet axes, Device device)
      : wanted_(sums.wanted_), job_(job), axes_(axes), device_(device) {
    int64_t bytes_per_element = 0;
    for (int output = 0; output < job.kernel.output_count; ++output) {
      if (!is_whole(output)) bytes_per_element += itemsize(job.kernel.outputs[output].stores);
    }
    const int64_t room = device.is_cuda() ? kCudaSlabBytes : kSlabBytes;
    if (bytes_per_element > 0) slab_size_ = std::max(room / bytes_per_element, kFewestElements);
  }

  bool is_needed() const { return checked_size(job_.shape, 1) > slab_size_; }

  Tensors run() {
    Slab whole{job_.shape, {}, {}, {}};
    for (const Input& input : job_.inputs) {
      if (input.tensor) whole.inputs.push_back(*input.tensor);
    }
    for (int output = 0; output < job_.kernel.output_count; ++output) {
      if (is_whole(output)) whole.outputs.push_back(new_output(output, whole));
    }
    for (const Wanted& each : wanted_) {
      const DType dtype = job_.kernel.outputs[each.output].stores;
      if (is_summed(each)) whole.totals.emplace_back(each.argument->shape(), dtype, device_);
    }
    run(whole);

    Tensors results;
    auto total = whole.totals.begin();
    for (const Wanted& each : wanted_) {
      results.push_back(is_summed(each) ? *total++ : whole_result(each.output, whole));
    }
    return results;
  }

 private:
  struct Slab {
    Shape shape;
    Tensors inputs;   // Those that are not constants.
    Tensors outputs;  // Those that are kept whole.
    Tensors totals;   // For each gradient that is summed.
  };

  bool is_per_row(int output) const { return job_.kernel.outputs[output].per_row; }

  bool is_summed(const Wanted& wanted) const {
    return !is_per_row(wanted.output) && wanted.argument->shape() != job_.shape;
  }

  bool is_whole(int output) const {
    return is_per_row(output) || std::ranges::any_of(wanted_, [&](const Wanted& wanted) {
             return wanted.output == output && !is_summed(wanted);
           });
  }

  Tensor new_output(int number, const Slab& slab) const {
    const Output& output = job_.kernel.outputs[number];
    const bool is_final = is_whole(number) && std::ranges::none_of(wanted_, [&](const Wanted& w) {
                            return w.output == number && w.argument->shape() != job_.shape;
                          });
    const DType dtype = is_final ? output.result : output.stores;
    Shape shape = slab.shape;
    for (int axis = 0; output.per_row && axis < shape.size(); ++axis) {
      if (axes_[axis]) shape[axis] = 1;
    }
    const Tensor* model = output.per_row ? nullptr : model_among(slab.inputs, shape);
    return model ? Tensor::laid_out_like(*model, dtype) : Tensor(shape, dtype, device_);
  }

  Tensor whole_result(int output, const Slab& whole) const {
    int place = 0;
    for (int earlier = 0; earlier < output; ++earlier) place += is_whole(earlier);
    if (!is_per_row(output)) return whole.outputs[place];
    Shape rows;
    for (int axis = 0; axis < whole.shape.size(); ++axis) {
      if (!axes_[axis]) rows.push_back(whole.shape[axis]);
    }
    return opweave::reshape(whole.outputs[place], rows);
  }

  // The outermost in memory that is no part of a row, if any is left.
  std::optional<int> axis_to_cut(const Slab& slab) const {
    if (checked_size(slab.shape, 1) <= slab_size_) return {};
    const Tensor* model = model_among(slab.inputs, slab.shape);
    const Shape order = model ? axes_by_stride(*model) : Shape();
    for (int i = 0; i < slab.shape.size(); ++i) {
      const int axis = model ? order[i] : i;
      if (!axes_[axis] && slab.shape[axis] > 1) return axis;
    }
    return {};
  }

  static Slab part_of(const Slab& slab, int axis, int64_t begin, int64_t length) {
    Slab part = slab;
    part.shape[axis] = length;
    for (Tensors* tensors : {&part.inputs, &part.outputs, &part.totals}) {
      for (Tensor& tensor : *tensors)
        tensor = share_of(tensor, axis - slab.shape.size(), begin, length);
    }
    return part;
  }

  void run(const Slab& slab) const {
    const std::optional<int> axis = axis_to_cut(slab);
    if (!axis) return run_kernel(slab);
    const int64_t half = slab.shape[*axis] / 2;
    run(part_of(slab, *axis, 0, half));

    // A total that was not cut is the sum of one for each half.
    Slab second = part_of(slab, *axis, half, slab.shape[*axis] - half);
    const auto is_shared = [&](size_t i) {
      return second.totals[i].size() == slab.totals[i].size();
    };
    for (size_t i = 0; i < slab.totals.size(); ++i) {
      const Tensor& total = slab.totals[i];
      if (is_shared(i)) second.totals[i] = Tensor(total.shape(), total.dtype(), device_);
    }
    run(second);
    for (size_t i = 0; i < slab.totals.size(); ++i) {
      if (is_shared(i)) slab.totals[i] += second.totals[i];
    }
  }

  void run_kernel(const Slab& slab) const {
    std::vector<Input> inputs(job_.inputs.begin(), job_.inputs.end());
    auto input = slab.inputs.begin();
    for (Input& each : inputs) {
      if (each.tensor) each.tensor = &*input++;
    }
    Tensors outputs;
    auto kept = slab.outputs.begin();
    for (int output = 0; output < job_.kernel.output_count; ++output) {
      outputs.push_back(is_whole(output) ? *kept++ : new_output(output, slab));
    }

    const Job job{job_.op, job_.kernel, inputs, job_.attributes, slab.shape, outputs};
    job_.kernel.map ? run_map(job) : run_rows(job, axes_);
    auto total = slab.totals.begin();
    for (const Wanted& each : wanted_) {
      if (!is_summed(each)) continue;
      copy_into(*total, opweave::reduce_as(outputs[each.output], *total));
      ++total;
    }
  }

  const SmallVector<Wanted, kFewInputs>& wanted_;
  const Job& job_;
  const AxisSet axes_;
  const Device device_;
  int64_t slab_size_ = INT64_MAX;
};

bool GradientSums::sums(int output, const Shape& shape) const {
  return std::ranges::any_of(wanted_, [&](const Wanted& wanted) {
    return wanted.output == output && wanted.argument->shape() != shape;
  });
}

bool GradientSums::run_in_slabs(const Job& job, AxisSet axes, Device device) {
  SlabRun slabs(*this, job, axes, device);
  if (!slabs.is_needed()) return false;
  totals_ = slabs.run();
  return true;
}

}  // namespace opweave
