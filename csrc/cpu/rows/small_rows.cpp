// Runs a row program over one small, dense tile, where planning would cost more than the work.
#include <bit>
#include <cstring>

#include "cpu/backend.h"
#include "cpu/rows/row_plan.h"
#include "cpu/scratch.h"
#include "cpu/selection/runs.h"

namespace opweave::cpu {
namespace {

constexpr int64_t kMostElements = 256;
constexpr int kMostVariables = 128;
constexpr int64_t kRoomBytes = 256 << 10;

// The elements of every per-element variable are `lines` lines of `length`, with no gaps. It is
// made in place, since copying it just after its fields are set would stall a small call.
struct Matrix {
  Matrix(const Shape& shape, AxisSet axes) {
    const uint64_t bits = axes.to_ullong();
    if (bits == 0 || !std::has_single_bit((bits >> std::countr_zero(bits)) + 1)) return;
    const bool along = static_cast<int>(std::bit_width(bits)) == shape.size();
    if (!along && !axes[0]) return;

    orientation = along ? Orientation::along : Orientation::across;
    outer_axes = along ? std::countr_zero(bits) : std::bit_width(bits);
    for (int axis = 0; axis < outer_axes; ++axis) lines *= shape[axis];
    for (int axis = outer_axes; axis < shape.size(); ++axis) length *= shape[axis];
    if (lines * length > kMostElements || lines == 0 || length < 2) return;
    is_usable = along ? length >= std::min(kShortRun, lines) : lines < 2 * kShortRun;
  }

  bool is_usable = false;  // The reduced axes come first or last, and the lines suit the folds.
  int64_t lines = 1;
  int64_t length = 1;
  Orientation orientation{};
  int outer_axes = 0;  // Those that count the lines.
};

class SmallRun {
 public:
  SmallRun(const Job& job, const Matrix& matrix)
      : job_(job),
        program_(*job.kernel.rows),
        matrix_(matrix),
        size_(matrix.lines * matrix.length),
        rows_(matrix.orientation == Orientation::along ? matrix.lines : matrix.length) {}

  // The alignment of inputs is left out, so that it cannot change a result.
  bool is_possible() const {
    if (program_.variable_count > kMostVariables) return false;
    if (job_.kernel.takes_positions || job_.kernel.has_loop) return false;
    for (size_t i = 0; i < job_.inputs.size(); ++i) {
      const Tensor* tensor = job_.inputs[i].tensor;
      if (tensor == nullptr) continue;
      if (!tensor->is_contiguous() || tensor->dtype() != job_.kernel.loads[i]) return false;
      if (tensor->size() != count_of(i) && (is_per_row(i) || !is_one_line(*tensor))) return false;
    }
    for (size_t i = 0; i < job_.outputs.size(); ++i) {
      const Tensor& output = job_.outputs[i];
      if (!output.is_contiguous() || !is_usable_as(output, job_.kernel.outputs[i].stores))
        return false;
    }
    // A per-row variable is also repeated along its rows.
    const int64_t each = padded(size_ * sizeof(Value)) + padded(rows_ * sizeof(Value));
    return program_.variable_count * each + rows_ * kMostStateBytes <= kRoomBytes;
  }

  void run() {
    free_ = scratch_of_this_thread(kRoomBytes);
    repeated_ = values_ + program_.variable_count;
    std::fill_n(values_, 2 * program_.variable_count, nullptr);
    for (size_t i = 0; i < job_.inputs.size(); ++i) load(i);
    for (const Step& step : steps()) {
      if (step.action == Action::over_rare_rows) break;  // Those may still read what was stored.
      if (step.action == Action::store && !values_[step.inputs[0]])
        values_[step.inputs[0]] = job_.outputs[step.outputs[0]].data();
    }
    for (const Step& step : steps()) {
      if (step.action == Action::over_rare_rows && !holds_for_some_row(step.inputs[0])) return;
      if (!step.is_repeat) run_step(step);
    }
  }

 private:
  static int64_t padded(int64_t bytes) { return (bytes + 63) & -64; }

  std::span<const Step> steps() const { return {program_.steps, size_t(program_.step_count)}; }
  bool is_along() const { return matrix_.orientation == Orientation::along; }
  bool is_per_row(int variable) const { return program_.variables[variable].per_row; }
  int64_t itemsize_of(int variable) const { return itemsize(program_.variables[variable].dtype); }
  int64_t count() const { return is_over_elements_ ? size_ : rows_; }
  int64_t count_of(int variable) const { return is_per_row(variable) ? rows_ : size_; }
  char* take(int64_t bytes) { return std::exchange(free_, free_ + padded(bytes)); }

  bool holds_for_some_row(int variable) const {
    return std::memchr(values_[variable], true, rows_) != nullptr;
  }

  bool is_one_line(const Tensor& tensor) const {
    for (int axis = 0; axis < matrix_.outer_axes; ++axis) {
      if (tensor.broadcast_stride(axis, job_.shape.size()) != 0) return false;
    }
    return tensor.size() == matrix_.length;
  }

  void load(int operand) {
    const auto& [tensor, constant] = job_.inputs[operand];
    const int64_t size = itemsize_of(operand), count = count_of(operand);
    const int64_t given = tensor ? tensor->size() : 1;
    if (tensor && given == count && tensor->is_aligned()) {
      values_[operand] = tensor->data();
      return;
    }
    const char* from = tensor ? tensor->data() : reinterpret_cast<const char*>(&constant);
    copy_block(output(operand), {given * size, size}, from, {0, size}, count / given, given, size);
  }

  // Calls `visit(element, row, position)` for what the current pass is over.
  void for_each_place(const auto& visit) const {
    if (!is_over_elements_) {
      for (int64_t row = 0; row < rows_; ++row) visit(row, row, int64_t{0});
      return;
    }
    for (int64_t line = 0, element = 0; line < matrix_.lines; ++line) {
      for (int64_t i = 0; i < matrix_.length; ++i, ++element)
        is_along() ? visit(element, line, i) : visit(element, i, line);
    }
  }

  // `position_at(element, row, own)` is the position that is wanted there.
  void gather(const Step& step, const auto& position_at) {
    const int operand = step.inputs[0];
    const int64_t size = itemsize_of(operand), row_length = size_ / rows_;
    const Value missing = missing_value(program_.variables[operand].dtype);
    char* results = output(step.outputs[0]);
    with_element_run(size, [&](auto run) {
      for_each_place([&](int64_t element, int64_t row, int64_t own) {
        const char* value = reinterpret_cast<const char*>(&missing);
        if (const int64_t at = position_at(element, row, own); at >= 0 && at < row_length)
          value = values_[operand] + (is_along() ? row * row_length + at : at * rows_ + row) * size;
        run.copy(results + element * size, value);
      });
    });
  }

  void run_step(const Step& step) {
    const int orientation = static_cast<int>(matrix_.orientation);
    switch (step.action) {
      case Action::map: {
        const void* inputs[kMostVariables];
        void* outputs[kMostVariables];
        for (int i = 0; i < step.input_count; ++i) inputs[i] = input(step.inputs[i]);
        for (int i = 0; i < step.output_count; ++i) outputs[i] = output(step.outputs[i]);
        return step.map(outputs, inputs, count(), job_.attributes.data());
      }
      case Action::fold: {
        const FoldLoops& loops = fold_loops(program_, step);
        const Lines tile = lines_of(step.inputs[0]);
        char* results = output(step.outputs[0]);
        loops.fold[orientation](free_, tile, 0);
        return loops.finish(results, free_, rows_);
      }
      case Action::scan: {
        const ScanLoops& loops = scan_loops(program_, step);
        const Lines tile = lines_of(step.inputs[0]);
        char* results = output(step.outputs[0]);
        loops.start(free_, rows_);
        return loops.scan[orientation](free_, tile, 0, results,
                                       matrix_.length * itemsize_of(step.outputs[0]));
      }
      case Action::index: {
        auto* results = reinterpret_cast<int64_t*>(output(step.outputs[0]));
        return for_each_place([&](int64_t i, int64_t, int64_t position) { results[i] = position; });
      }
      case Action::gather: {
        const auto* wanted = reinterpret_cast<const int64_t*>(input(step.inputs[1]));
        return gather(step, [=](int64_t element, int64_t, int64_t) { return wanted[element]; });
      }
      case Action::shift:
      case Action::reverse: {
        const Shift shift(step, values_[step.inputs[1]]);
        return gather(step,
                      [=](int64_t, int64_t row, int64_t own) { return shift.position(row, own); });
      }
      case Action::store: {
        char* place = job_.outputs[step.outputs[0]].data();
        const char* value = input(step.inputs[0]);
        if (value != place) std::memcpy(place, value, count() * itemsize_of(step.inputs[0]));
        return;
      }
      default:
        is_over_elements_ = step.action == Action::over_elements;
    }
  }

  const char* input(int variable) {
    if (!is_over_elements_ || !is_per_row(variable)) return values_[variable];
    if (!repeated_[variable]) {
      const int64_t size = itemsize_of(variable);
      const Steps steps = is_along() ? Steps{size, 0} : Steps{0, size};
      repeated_[variable] = take(size_ * size);
      copy_block(repeated_[variable], {matrix_.length * size, size}, values_[variable], steps,
                 matrix_.lines, matrix_.length, size);
    }
    return repeated_[variable];
  }

  char* output(int variable) {
    if (!values_[variable]) values_[variable] = take(count_of(variable) * itemsize_of(variable));
    return values_[variable];
  }

  Lines lines_of(int variable) {
    return {input(variable), matrix_.length * itemsize_of(variable), matrix_.lines, matrix_.length};
  }

  const Job& job_;
  const RowProgram& program_;
  const Matrix& matrix_;
  const int64_t size_;
  const int64_t rows_;
  bool is_over_elements_ = false;
  char* values_[2 * kMostVariables];  // `repeated_` follows, so that one call clears both.
  char** repeated_;
  char* free_;
};

// A program that only folds its one operand needs none of those tables.
bool run_sole_fold(const Job& job, const Matrix& matrix) {
  const RowProgram& program = *job.kernel.rows;
  if (program.step_count != 4 || job.inputs.size() != 1) return false;
  const Step &fold = program.steps[1], &store = program.steps[3];  // Each follows a pass's opening.
  if (fold.action != Action::fold || store.inputs[0] != fold.outputs[0]) return false;
  const Tensor *x = job.inputs[0].tensor, &result = job.outputs[0];
  if (!x || x->size() != matrix.lines * matrix.length || !x->is_contiguous()) return false;
  if (!is_usable_as(*x, job.kernel.loads[0]) || !result.is_contiguous()) return false;
  if (!is_usable_as(result, job.kernel.outputs[0].stores)) return false;

  const FoldLoops& loops = fold_loops(program, fold);
  char* totals = scratch_of_this_thread(kRoomBytes);
  const Lines tile{x->data(), matrix.length * itemsize(x->dtype()), matrix.lines, matrix.length};
  loops.fold[static_cast<int>(matrix.orientation)](totals, tile, 0);
  loops.finish(result.data(), totals, result.size());
  return true;
}

}  // namespace

bool run_small_rows(const Job& job, AxisSet axes) {
  const Matrix matrix(job.shape, axes);
  if (!matrix.is_usable) return false;
  if (run_sole_fold(job, matrix)) return true;
  SmallRun small(job, matrix);
  if (!small.is_possible()) return false;
  small.run();
  return true;
}

}  // namespace opweave::cpu
