#include "core/sequence.h"

#include <algorithm>
#include <cstring>
#include <forward_list>
#include <map>
#include <vector>

#include "core/backend.h"
#include "core/copy.h"
#include "core/slices.h"

namespace opweave {
namespace {

// In elements. Only shapes decide the cuts, or the bits would depend on the threads.
constexpr int64_t kSlabSize = 1 << 17, kCudaSlabSize = 1 << 23;

class SequenceRun {
 public:
  SequenceRun(const Job& job, AxisSet axes) : job_(job), axes_(axes) {
    for (size_t i = 0; i < job.inputs.size(); ++i) {
      if (const Tensor* tensor = job.inputs[i].tensor) slots_[i].tensors.push_back(*tensor);
      slots_[i].constant = job.inputs[i].constant;
    }
  }

  void run(std::span<const SequenceStep> steps) {
    for (size_t i = 0; i < steps.size(); i += 1 + steps[i].length) {
      const bool is_loop = steps[i].kind == Kind::loop || steps[i].kind == Kind::reversed_loop;
      is_loop ? repeat(steps[i], steps.subspan(i + 1, steps[i].length)) : launch(steps[i]);
    }
  }

 private:
  using Kind = SequenceStep::Kind;

  // A constant has no tensor, and a history one for each turn. No tensor is written twice.
  struct Slot {
    std::vector<Tensor> tensors;
    Value constant;
  };

  void launch(const SequenceStep& step) {
    std::vector<Input> inputs;
    for (const int32_t number : std::span(step.inputs, step.input_count)) {
      const auto& [tensors, constant] = slots_[number];
      inputs.push_back({tensors.empty() ? nullptr : &tensors[0], constant});
    }
    const bool is_last = step.kind == Kind::finish;
    Kernel kernel = is_last ? job_.kernel : *step.kernel;
    kernel.sequence = nullptr;
    std::vector<Tensor> made;
    for (int i = 0; i < step.output_count; ++i) made.push_back(new_tensor(kernel.outputs[i]));
    const std::span<const Tensor> outputs = is_last ? job_.outputs : made;
    run_rows({job_.op, kernel, inputs, job_.attributes, job_.shape, outputs}, axes_);
    for (int i = 0; i < step.output_count; ++i) slots_[step.outputs[i]].tensors = {made[i]};
  }

  Tensor new_tensor(const Output& output) const {
    Shape shape = job_.shape;
    for (int axis = 0; output.per_row && axis < shape.size(); ++axis) {
      if (axes_[axis]) shape[axis] = 1;
    }
    for (const auto& [tensor, constant] : job_.inputs) {
      if (tensor && tensor->shape() == shape && !is_broadcast(*tensor)) {
        return Tensor::laid_out_like(*tensor, output.result);
      }
    }
    return Tensor(shape, output.result, job_.device());
  }

  void repeat(const SequenceStep& loop, std::span<const SequenceStep> body) {
    const bool is_reversed = loop.kind == Kind::reversed_loop;
    int64_t count = loop.count(job_.attributes.data());
    for (int i = 0; i < loop.input_count; ++i) {
      if (is_reversed) count = std::min(count, std::ssize(slots_[loop.inputs[i]].tensors));
      slots_[loop.outputs[i]].tensors.clear();
    }
    for (int64_t done = 0; done < count; ++done) {
      const int64_t turn = is_reversed ? count - 1 - done : done;
      slots_[loop.turn].constant = Scalar(turn).to(DType::int64);
      for (int i = 0; i < loop.input_count; ++i) {
        std::vector<Tensor>& target = slots_[loop.outputs[i]].tensors;
        if (is_reversed) target.clear();
        target.push_back(slots_[loop.inputs[i]].tensors[is_reversed ? turn : 0]);
      }
      run(body);
      if (loop.has_left >= 0 && holds_throughout(slots_[loop.has_left].tensors[0])) break;
    }
  }

  // It waits for a device.
  static bool holds_throughout(const Tensor& flags) {
    const Tensor bytes = dense(to_device(flags, Device::cpu()));
    return std::memchr(bytes.data(), false, bytes.size()) == nullptr;
  }

  const Job& job_;
  const AxisSet axes_;
  std::map<int32_t, Slot> slots_;
};

// The longest that is no part of a row, if a slab is too large.
std::optional<int> axis_to_cut(const Job& job, AxisSet axes) {
  std::optional<int> longest;
  if (checked_size(job.shape, 1) <= (job.device().is_cuda() ? kCudaSlabSize : kSlabSize)) return {};
  for (int axis = 0; axis < job.shape.size(); ++axis) {
    if (!axes[axis] && job.shape[axis] > (longest ? job.shape[*longest] : 1)) longest = axis;
  }
  return longest;
}

void run_part(const Job& job, AxisSet axes, int axis, int64_t begin, int64_t length) {
  const auto part_of = [&](const Tensor& tensor) {
    return share_of(tensor, axis - job.shape.size(), begin, length);
  };
  std::forward_list<Tensor> parts;
  std::vector<Input> inputs(job.inputs.begin(), job.inputs.end());
  for (auto& [tensor, constant] : inputs) {
    if (tensor) tensor = &parts.emplace_front(part_of(*tensor));
  }
  std::vector<Tensor> outputs;
  std::ranges::transform(job.outputs, std::back_inserter(outputs), part_of);
  Shape shape = job.shape;
  shape[axis] = length;
  run_sequence({job.op, job.kernel, inputs, job.attributes, shape, outputs}, axes);
}

}  // namespace

void run_sequence(const Job& job, AxisSet axes) {
  if (const std::optional<int> axis = axis_to_cut(job, axes)) {
    const int64_t half = job.shape[*axis] / 2;
    run_part(job, axes, *axis, 0, half);
    run_part(job, axes, *axis, half, job.shape[*axis] - half);
  } else {
    SequenceRun(job, axes).run({job.kernel.sequence, static_cast<size_t>(job.kernel.step_count)});
  }
}

}  // namespace opweave
