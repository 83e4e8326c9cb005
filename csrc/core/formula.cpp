#include "core/formula.h"

#include "core/backend.h"
#include "core/copy.h"
#include "core/kernel_call.h"
#include "core/nest_call.h"
#include "core/overlap.h"
#include "core/row_shapes.h"
#include "math/folds.h"

namespace opweave {
namespace {

// What a running total starts from.
Scalar identity_of_scan(const RowProgram& program, DType dtype) {
  Reduction last{};
  for (const Step& step : std::span(program.steps, program.step_count)) {
    if (step.action == Action::scan) last = step.reduction;
  }
  if (last != Reduction::max && last != Reduction::min) return int{last == Reduction::prod};
  return with_element_type(dtype, [&]<class T>(T) -> Scalar {
    using Real = std::conditional_t<Half<T> || ComplexFloat<T>, float, T>;
    return last == Reduction::max ? math::lowest<Real>() : math::highest<Real>();
  });
}

class FormulaRun {
 public:
  FormulaRun(const FormulaCall& call, KernelCall& arguments, Outputs& results)
      : call_(call), arguments_(arguments), kernel_(arguments_.kernel()), results_(results) {
    for (int i = 0; call.dtype && i < kernel_.output_count; ++i) {
      check_castable(kernel_.outputs[i].result, *call.dtype);
    }
  }

  void run() {
    kernel_.map ? map() : kernel_.rows ? rows() : nest();
    for (const int i : staged_) {
      copy_into(*call_.outs[i], results_[i]);
      results_[i] = *call_.outs[i];
    }
  }

 private:
  void map() {
    const Shape shape = broadcast_shape();
    choose_device();
    arguments_.add_positions(shape, device_);
    if (is_run_by_sink(shape, {})) return;
    for (int i = 0; i < kernel_.output_count; ++i) {
      add_result(i, shape, [&](const Tensor& out) { return can_map_into(out, i); });
    }
    run_map(arguments_.checked_job(shape, results_.all()));
  }

  void rows() {
    const RowProgram& program = *kernel_.rows;
    const RowShapes shapes(program, call_, broadcast_shape());
    const int64_t length = shapes.row_length();
    choose_device();
    arguments_.add_attribute(length, DType::int64);
    for (int i = 0; i < call_.source_count(); ++i) {
      const Tensor* tensor = arguments_.inputs()[i].tensor;
      if (tensor && is_per_row(i)) arguments_.replace_input(i, shapes.across_rows(*tensor));
    }
    arguments_.add_positions(shapes.full(), device_);
    if (is_run_by_sink(shapes.full(), shapes.axes())) return;

    for (int i = 0; i < kernel_.output_count; ++i) {
      add_result(i, shapes.of_output(kernel_.outputs[i].per_row),
                 [&](const Tensor& out) { return can_write_rows_into(out, i); });
    }
    const Job whole = arguments_.checked_job(shapes.full(), results_.all());
    if (!call_.include_initial && run_small_rows(whole, shapes.axes())) return;

    Outputs written;
    for (int i = 0; i < kernel_.output_count; ++i) {
      const bool per_row = kernel_.outputs[i].per_row;
      written.add([&] {
        if (call_.include_initial) return shapes.along_scan(results_[i], 1, length);
        return per_row && !call_.keepdims ? shapes.across_rows(results_[i]) : results_[i];
      });
    }
    run_rows(arguments_.job(shapes.full(), written.all()), shapes.axes());

    if (call_.include_initial) {
      const DType dtype = results_[0].dtype();
      const Tensor identity = Operand(identity_of_scan(program, dtype)).to_tensor(dtype);
      copy_into(shapes.along_scan(results_[0], 0, 1), to_device(identity, device_));
    }
  }

  void nest() {
    choose_device();
    run_nest_call(call_, arguments_, device_, results_);
  }

  bool is_per_row(int input) const {
    return kernel_.rows && kernel_.rows->variables[input].per_row;
  }

  Shape broadcast_shape() const {
    Shape shape = call_.shape ? *call_.shape : Shape();
    for (int i = 0; i < call_.source_count(); ++i) {
      const Tensor* tensor = call_.source(i).tensor();
      if (tensor == nullptr || tensor->shape() == shape || is_per_row(i)) continue;
      if (shape.empty()) {
        shape = tensor->shape();
      } else {
        shape = broadcast_shapes(shape, tensor->shape());
      }
    }
    return shape;
  }

  void choose_device() {
    std::optional<Device> device = call_.device;
    const auto include = [&](const Tensor* tensor) {
      if (tensor == nullptr) return;
      if (device) check_same_device(*device, tensor->device());
      device = tensor->device();
    };
    for (const Input& input : arguments_.inputs()) include(input.tensor);
    for (int i = 0; i < kernel_.output_count; ++i) include(call_.outs[i]);
    device_ = device.value_or(Device::cpu());
  }

  DType result_dtype(int output) const {
    return call_.dtype.value_or(kernel_.outputs[output].result);
  }

  bool is_run_by_sink(const Shape& shape, AxisSet axes) const {
    return call_.sink && call_.sink->run_in_slabs(arguments_.job(shape, {}), axes, device_);
  }

  // The input whose order of axes in memory a new output takes, if any.
  const Tensor* model_for(int output, const Shape& shape) const {
    if (kernel_.outputs[output].per_row) return nullptr;
    for (const Input& input : arguments_.inputs()) {
      const Tensor* tensor = input.tensor;
      if (tensor && tensor->shape() == shape && !is_broadcast(*tensor)) return tensor;
    }
    return nullptr;
  }

  // The result is the caller's `out` if the kernel can write there, and otherwise a new tensor.
  template <class Predicate>
  void add_result(int output, const Shape& shape, const Predicate& can_write_into) {
    const bool awaits_sum = call_.sink && call_.sink->sums(output, shape);
    const DType dtype = awaits_sum ? kernel_.outputs[output].stores : result_dtype(output);
    const Tensor* out = call_.outs[output];
    if (out) {
      check_out(*out, shape, dtype, call_.dtype.has_value());
      if (output > 0) check_distinct({call_.outs, static_cast<size_t>(output + 1)});
    }
    const bool is_staged = out && !can_write_into(*out);
    if (is_staged) staged_.push_back(output);
    results_.add([&] {
      if (out && !is_staged) return *out;
      const Tensor* model = model_for(output, shape);
      return model ? Tensor::laid_out_like(*model, dtype) : Tensor(shape, dtype, device_);
    });
  }

  bool can_map_into(const Tensor& out, int output) const {
    const DType dtype = result_dtype(output);
    const bool skips_rounding = dtype != kernel_.outputs[output].stores && dtype != out.dtype();
    return !skips_rounding && !disturbs_input(out, clobbers);
  }

  bool can_write_rows_into(const Tensor& out, int output) const {
    // Any other `out` could change the plan, and with it the order of additions.
    const Tensor* model = model_for(output, out.shape());
    const bool is_like_new = model ? is_laid_out_like(out, *model) : out.is_contiguous();
    return is_like_new && out.dtype() == result_dtype(output) && out.is_aligned() &&
           !disturbs_input(out, may_overlap);
  }

  bool disturbs_input(const Tensor& out, bool (*disturbs)(const Tensor&, const Tensor&)) const {
    return std::ranges::any_of(
        arguments_.inputs().first(call_.source_count()),
        [&](const Input& input) { return input.tensor && disturbs(out, *input.tensor); });
  }

  const FormulaCall& call_;
  KernelCall& arguments_;
  const Kernel& kernel_;
  Outputs& results_;
  Device device_ = Device::cpu();
  SmallVector<int, kFewOutputs> staged_;  // They have an `out`, but are computed elsewhere first.
};

// In the commonest call, the first tensor settles the result's shape, layout and device.
const Tensor* sole_model(const FormulaCall& call, const KernelCall& arguments) {
  if (!arguments.kernel().map || arguments.kernel().takes_positions) return nullptr;
  if (call.outs[0] || call.shape || call.dtype || call.device) return nullptr;
  const Tensor* model = nullptr;
  for (const auto& [tensor, constant] : arguments.inputs()) {
    if (tensor == nullptr) continue;
    if (model == nullptr) {
      model = tensor;
    } else if (tensor->device() != model->device() ||
               !broadcasts_to(tensor->shape(), model->shape())) {
      return nullptr;
    }
  }
  return model && !is_broadcast(*model) && gives_row_major(*model) ? model : nullptr;
}

Tensor map_like(const Tensor& model, const KernelCall& arguments) {
  Tensor result(model.shape(), arguments.kernel().outputs[0].result, model.device());
  run_map(arguments.checked_job(result.shape(), {&result, 1}));
  return result;
}

// The commonest call of a row op reduces the last axis of its only tensor, which is this one.
const Tensor* sole_reduced(const FormulaCall& call, const Kernel& kernel) {
  if (!kernel.rows || !kernel.outputs[0].per_row || kernel.input_count != 1) return nullptr;
  if (kernel.takes_positions || kernel.sequence || kernel.rows->variables[0].per_row)
    return nullptr;
  if (call.outs[0] || call.shape || call.dtype || call.device || call.keepdims) return nullptr;
  const Tensor* tensor = call.source(0).tensor();
  const Shape& axes = call.axes.listed();
  if (!tensor || tensor->ndim() == 0 || axes.size() != 1 || call.include_initial) return nullptr;
  return axes[0] == -1 || axes[0] == tensor->ndim() - 1 ? tensor : nullptr;
}

Tensor reduce_last_axis(const Tensor& x, KernelCall& arguments) {
  const int last = x.ndim() - 1;
  const AxisSet axes = uint64_t{1} << last;
  arguments.add_attribute(x.shape()[last], DType::int64);
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  Tensor result(shape, arguments.kernel().outputs[0].result, x.device());
  if (run_small_rows(arguments.checked_job(x.shape(), {&result, 1}), axes)) return result;
  shape.push_back(1);
  const Tensor across = result.view(shape, contiguous_strides(shape, itemsize(result.dtype())));
  run_rows(arguments.job(x.shape(), {&across, 1}), axes);
  return result;
}

}  // namespace

void run_formula(const OpDefinition& op, const FormulaCall& call, Outputs& results) {
  KernelCall arguments(op, call);
  FormulaRun(call, arguments, results).run();
}

Tensor run_formula(const OpDefinition& op, const FormulaCall& call) {
  KernelCall arguments(op, call);
  if (const Tensor* model = sole_model(call, arguments)) return map_like(*model, arguments);
  if (const Tensor* x = sole_reduced(call, arguments.kernel()))
    return reduce_last_axis(*x, arguments);
  Outputs results;
  FormulaRun(call, arguments, results).run();
  return std::move(results[0]);
}

}  // namespace opweave
