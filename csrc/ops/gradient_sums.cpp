// A large job is halved until a slab's gradients fit the cache. Each slab is summed there, and the
// halves are added in pairs. The cuts depend only on shapes and strides, and so do the bits.
#include "ops/gradient_sums.h"

#include <algorithm>
#include <bit>

#include "core/copy.h"
#include "core/slices.h"
#include "cpu/backend.h"
#include "cpu/threads.h"
#include "ops/called.h"
#include "ops/scatter_sum.h"
#include "ops/views.h"

namespace opweave {
namespace {

// Of all the outputs that are not kept whole. On a GPU a launch costs more than the cache saves,
// and slabs only bound the memory.
constexpr int64_t kSlabBytes = 1 << 19, kCudaSlabBytes = 256 << 20;
constexpr int64_t kFewestElements = 1 << 15;

// The first of `tensors` whose order in memory a result of this shape can take.
const Tensor* model_among(const Tensors& tensors, const Shape& shape) {
  const auto found = std::ranges::find_if(tensors, [&](const Tensor& tensor) {
    return tensor.shape() == shape && !is_broadcast(tensor);
  });
  return found == tensors.end() ? nullptr : &*found;
}

// The input that a row program only passes on to this output, as a bias's gradient is the
// cotangent.
std::optional<int> passed_input(const Kernel& kernel, int output) {
  if (!kernel.rows || kernel.sequence || kernel.outputs[output].per_row) return {};
  std::optional<int> stored;
  for (const Step& step : std::span(kernel.rows->steps, kernel.rows->step_count)) {
    if (step.action != Action::store || step.outputs[0] != output) continue;
    if (step.inputs[0] >= kernel.input_count || stored) return {};
    stored = step.inputs[0];
  }
  return stored;
}

Tensor suffix_sum(const Tensor& terms, int64_t axis) {
  return native::flip(opweave::cumulative_sum(native::flip(terms, axis), axis), axis);
}

}  // namespace

class GradientSums::SlabRun {
 public:
  SlabRun(const GradientSums& sums, const Job& job, AxisSet axes, Device device)
      : in_place_(sums.in_place_),
        wanted_(sums.wanted_),
        earlier_(sums.earlier_),
        job_(job),
        axes_(axes),
        device_(device) {
    int64_t bytes_per_element = 0;
    for (int output = 0; output < job.kernel.output_count; ++output) {
      if (output < Job::kMostUnread && is_summed_from_input(output))
        unread_outputs_ |= uint64_t{1} << output;
      if (!is_whole(output)) bytes_per_element += itemsize(job.kernel.outputs[output].stores);
    }
    if (bytes_per_element == 0) return;
    for (const KeptJob& each : earlier_) {
      const Kernel& kernel = each.kernel();
      bytes_per_element += itemsize(kernel.outputs[0].result);  // Of the sum.
      for (const Output& output : std::span(kernel.outputs, kernel.output_count)) {
        bytes_per_element += itemsize(output.result);
      }
    }
    const int64_t room = device.is_cuda() ? kCudaSlabBytes : kSlabBytes;
    slab_size_ = std::max(room / bytes_per_element, kFewestElements);
  }

  bool is_needed() const {
    const int64_t size = checked_size(job_.shape, 1);
    return !earlier_.empty() || size > (in_place_ ? kFewestElements : slab_size_);
  }

  Tensors run() {
    Slab whole{job_.shape, earlier_, {}, {}};
    whole.jobs.emplace_back(job_);
    for (int output = 0; output < job_.kernel.output_count; ++output) {
      if (is_whole(output)) whole.outputs.push_back(new_output(output, whole));
    }
    for (const Wanted& each : wanted_) {
      const DType dtype = job_.kernel.outputs[each.output].stores;
      if (is_summed(each)) whole.totals.emplace_back(each.argument->shape(), dtype, device_);
    }
    if (!run_without_slabs(whole)) share(whole);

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
    std::vector<KeptJob> jobs;
    Tensors outputs;  // Those that are kept whole.
    Tensors totals;   // For each gradient that is summed.

    const Tensors& inputs() const { return jobs.back().tensors; }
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

  bool is_summed_from_input(int output) const {
    const std::optional<int> input = passed_input(job_.kernel, output);
    if (!input || is_whole(output) || !earlier_.empty()) return false;
    const Tensor* tensor = job_.inputs[*input].tensor;
    return tensor && tensor->shape() == job_.shape && tensor->is_aligned() &&
           tensor->dtype() == job_.kernel.outputs[output].stores;
  }

  Tensor new_output(int number, const Slab& slab) const {
    const Output& output = job_.kernel.outputs[number];
    const bool is_final = is_whole(number) && std::ranges::none_of(wanted_, [&](const Wanted& w) {
                            return w.output == number && w.argument->shape() != job_.shape;
                          });
    const DType dtype = is_final ? output.result : output.stores;
    for (const Wanted& each : wanted_) {
      const bool is_own = in_place_ && is_final && each.output == number && !output.per_row;
      if (is_own && each.argument->dtype() == dtype) return *each.argument;
    }
    Shape shape = slab.shape;
    for (int axis = 0; output.per_row && axis < shape.size(); ++axis) {
      if (axes_[axis]) shape[axis] = 1;
    }
    return output.per_row ? Tensor(shape, dtype, device_) : new_tensor(dtype, slab);
  }

  Tensor new_tensor(DType dtype, const Slab& slab) const {
    const Tensor* model = model_among(slab.inputs(), slab.shape);
    return model ? Tensor::laid_out_like(*model, dtype) : Tensor(slab.shape, dtype, device_);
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

  // The CPU's row engine can sum most gradients itself, and needs no room for unwanted ones.
  bool run_without_slabs(const Slab& whole) const {
    const Kernel& kernel = job_.kernel;
    if (device_.is_cuda() || !kernel.rows || kernel.sequence || !earlier_.empty()) return false;
    if (kernel.output_count > Job::kMostUnread) return false;
    std::vector<const Tensor*> totals(kernel.output_count);
    auto total = whole.totals.begin();
    bool is_smaller = false;
    for (const Wanted& each : wanted_) {
      if (!is_summed(each)) continue;
      if (is_whole(each.output) || totals[each.output]) return false;
      is_smaller |= total->size() < checked_size(job_.shape, 1);
      totals[each.output] = &*total++;
    }

    Tensors outputs;
    uint64_t unread = 0;
    auto kept = whole.outputs.begin();
    for (int output = 0; output < kernel.output_count; ++output) {
      if (is_whole(output) || totals[output]) {
        outputs.push_back(totals[output] ? *totals[output] : *kept++);
      } else {
        outputs.emplace_back(Shape(), kernel.outputs[output].stores, device_);
        unread |= uint64_t{1} << output;
      }
    }
    const Job job{job_.op, kernel, job_.inputs, job_.attributes, job_.shape, outputs, unread};
    if (is_smaller) return cpu::rows_with_totals(job, axes_);
    run_rows(job, axes_);
    return true;
  }

  // The outermost in memory that is no part of a row, if any is left.
  std::optional<int> axis_to_cut(const Slab& slab) const {
    if (checked_size(slab.shape, 1) <= slab_size_) return {};
    const Tensor* model = model_among(slab.inputs(), slab.shape);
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
    const auto cut = [&](Tensors& tensors) {
      for (Tensor& tensor : tensors)
        tensor = share_of(tensor, axis - slab.shape.size(), begin, length);
    };
    for (KeptJob& job : part.jobs) cut(job.tensors);
    cut(part.outputs);
    cut(part.totals);
    return part;
  }

  // A total that is not cut is the sum of one for each half, which `merge` then adds.
  std::pair<Slab, Slab> halves(const Slab& slab, int axis) const {
    const int64_t half = slab.shape[axis] / 2;
    Slab second = part_of(slab, axis, half, slab.shape[axis] - half);
    for (size_t i = 0; i < slab.totals.size(); ++i) {
      const Tensor& total = slab.totals[i];
      if (second.totals[i].size() == total.size())
        second.totals[i] = Tensor(total.shape(), total.dtype(), device_);
    }
    return {part_of(slab, axis, 0, half), std::move(second)};
  }

  static void merge(const Slab& slab, const Slab& second) {
    for (size_t i = 0; i < slab.totals.size(); ++i) {
      if (second.totals[i].size() == slab.totals[i].size()) slab.totals[i] += second.totals[i];
    }
  }

  void run(const Slab& slab) const {
    const std::optional<int> axis = axis_to_cut(slab);
    if (!axis) return run_kernels(slab);
    const auto [first, second] = halves(slab, *axis);
    run(first);
    run(second);
    merge(slab, second);
  }

  // The top of the tree that `run` goes through.
  struct Top {
    std::vector<Slab> subtrees;
    std::vector<std::pair<Slab, Slab>> merges;  // In their order.
  };

  void cut(const Slab& slab, int levels, Top& top) const {
    const std::optional<int> axis = levels > 0 ? axis_to_cut(slab) : std::nullopt;
    if (!axis) return top.subtrees.push_back(slab);
    const auto [first, second] = halves(slab, *axis);
    cut(first, levels - 1, top);
    cut(second, levels - 1, top);
    top.merges.emplace_back(slab, second);
  }

  void share(const Slab& whole) const {
    const double size = checked_size(whole.shape, 1);
    const unsigned threads = device_.is_cuda() ? 1 : cpu::threads_for(size * sizeof(double));
    const unsigned wanted = std::has_single_bit(threads) ? threads : cpu::kEvenShare * threads;
    // Each subtree has totals of its own, which together must stay small.
    double total_size = 0;
    for (const Tensor& total : whole.totals) total_size += total.size();
    if (threads == 1 || total_size * wanted > size / 4) return run(whole);

    Top top;
    cut(whole, std::bit_width(wanted - 1), top);
    const BlockingScope blocking;
    // With too few of them, the threads share each kernel instead.
    const int sharers = top.subtrees.size() >= threads ? threads : 1;
    cpu::parallel_for(top.subtrees.size(), sharers, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) run(top.subtrees[i]);
    });
    for (const auto& [slab, second] : top.merges) merge(slab, second);
  }

  Tensor row_sum(const KeptJob& job, const Slab& slab, const Tensors& earlier_sums) const {
    Tensors written;
    for (const Output& output : std::span(job.kernel().outputs, job.kernel().output_count)) {
      written.push_back(new_tensor(output.result, slab));
    }
    job.run(slab.shape, axes_, earlier_sums, written);
    Shape axes;
    for (int axis = 0; axis < slab.shape.size(); ++axis) {
      if (axes_[axis]) axes.push_back(axis);
    }
    if (written.size() == 2) return scatter_sum(written[0], written[1], axes);
    return axes.empty() ? written[0] : suffix_sum(written[0], axes[0]);
  }

  void run_kernels(const Slab& slab) const {
    Tensors sums;
    for (size_t i = 0; i < earlier_.size(); ++i) sums.push_back(row_sum(slab.jobs[i], slab, sums));
    Tensors outputs;
    auto kept = slab.outputs.begin();
    for (int output = 0; output < job_.kernel.output_count; ++output) {
      outputs.push_back(is_whole(output) ? *kept++ : new_output(output, slab));
    }

    const KeptJob& last = slab.jobs.back();
    last.run(slab.shape, axes_, sums, outputs, unread_outputs_);
    for (uint64_t left = unread_outputs_; left != 0; left &= left - 1) {
      const int output = std::countr_zero(left);
      outputs[output] = *last.tensor_of(*passed_input(job_.kernel, output));
    }
    auto total = slab.totals.begin();
    for (const Wanted& each : wanted_) {
      if (!is_summed(each)) continue;
      copy_into(*total, opweave::reduce_as(outputs[each.output], *total));
      ++total;
    }
  }

  const bool in_place_;
  const SmallVector<Wanted, kFewInputs>& wanted_;
  const std::vector<KeptJob>& earlier_;
  const Job& job_;
  const AxisSet axes_;
  const Device device_;
  int64_t slab_size_ = INT64_MAX;
  uint64_t unread_outputs_ = 0;  // Those that are summed from an input.
};

bool GradientSums::sums(int output, const Shape& shape) const {
  return std::ranges::any_of(wanted_, [&](const Wanted& wanted) {
    return wanted.output == output && wanted.argument->shape() != shape;
  });
}

bool GradientSums::run_in_slabs(const Job& job, AxisSet axes, Device device) {
  if (earlier_.size() + 1 < kernel_count_) {
    earlier_.emplace_back(job);
    awaited_sum_ = opweave::broadcast_to(Tensor(Shape(), DType::float64, device), job.shape);
    return true;
  }
  SlabRun slabs(*this, job, axes, device);
  if (!slabs.is_needed()) return false;
  totals_ = slabs.run();
  return true;
}

}  // namespace opweave
