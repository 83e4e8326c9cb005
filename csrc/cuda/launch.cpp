#include "cuda/launch.h"

#include <bit>
#include <cstring>

#include "core/copy.h"
#include "core/definition.h"
#include "core/positions.h"
#include "cuda/storage.h"

namespace opweave::cuda {

std::atomic<int64_t> large_call = 1 << 15;

namespace {

// In a shorter line, the partial vectors at its ends would be much of the work.
constexpr int64_t kFewestPeeledVectors = 16;
constexpr int kWidestShifted = 8;  // Shifting more elements would spill registers.

// A constant counts as a tensor of the promoted dtype where it can, so that `x + 1` and `x + y`
// share a kernel.
DType stored_type(const Job& job, int input) {
  if (const Tensor* tensor = job.inputs[input].tensor) return tensor->dtype();
  const DType loaded = job.kernel.loads[input];
  return casts_safely(job.kernel.dtype, loaded) ? job.kernel.dtype : loaded;
}

CudaLayout layout_for(const Job& job) {
  if (job.op && job.op->cuda_layout) return *job.op->cuda_layout;
  return {.geometry_size = sizeof(Geometry), .slot_size = sizeof(Slot)};
}

}  // namespace

// Granlund and Montgomery's division by a constant.
Divisor divisor_for(int64_t length) {
  if (length <= 1 || length > kNarrowLimit) return {length, 0, 0};
  const uint32_t shift = std::bit_width<uint64_t>(length - 1);
  const uint64_t excess = (uint64_t{1} << shift) - length;
  return {length, static_cast<uint32_t>((excess << 32) / length + 1), shift};
}

void launch(CUfunc_st* function, int64_t blocks, const void* parameter,
            std::span<const Tensor* const> tensors, int threads, int shared_bytes) {
  if (blocks > INT32_MAX) fail(Error::Kind::value, "this is too much work for one CUDA launch");
  const Submission submission(tensors[0]->device());
  for (const Tensor* tensor : tensors) {
    if (tensor) submission.use(*tensor);
  }
  void* parameters[] = {const_cast<void*>(parameter)};
  check(driver().launch(function, blocks, 1, 1, threads, 1, 1, shared_bytes,
                        submission.stream().get(), parameters, nullptr),
        "launching a kernel");
}

void launch(const KernelName& name, int64_t blocks, const void* parameter,
            Items<const Tensor*> tensors) {
  if (blocks == 0) return;
  launch(function_for(name, (*tensors.begin())->device()), blocks, parameter, tensors);
}

int rank_of(const Loops& loops) { return loops[1].length == 1 ? 1 : loops.rank(); }

bool is_per_row(const Job& job, int slot) {
  const int input = slot - job.input_slot(0);
  if (input < 0) return job.kernel.outputs[slot].per_row;
  return job.kernel.rows && job.kernel.rows->variables[input].per_row;
}

Launch::Launch(const Job& job, Form form)
    : job_(job),
      variant_{.source = job.op ? job.op->cuda_source : nullptr,
               .formula = job.op ? job.kernel.name : nullptr,
               .device = job.device().index(),
               .form = form,
               .wide_indices = false,
               .aligned = true,
               .width = 1,
               .types = std::vector<DType>(job.slot_count())},
      reaches_(decltype(reaches_)::filled(job.slot_count(), 0)) {
  for (const Tensor& output : job.outputs) {
    variant_.types[slots_.size()] = output.dtype();
    tensors_.push_back(&output);
    slots_.push_back({{}, output.data(), {}});
  }
  for (const auto& [tensor, constant] : job.inputs) {
    variant_.types[slots_.size()] = stored_type(job, slots_.size() - job.input_slot(0));
    tensors_.push_back(tensor && tensor->storage() ? tensor : nullptr);  // Positions have none.
    slots_.push_back(tensor ? Slot{{}, tensor->data(), {}} : Slot{constant, nullptr, {}});
  }
  for (const Value& attribute : job.attributes) slots_.push_back({attribute, nullptr, {}});
}

Range Launch::set_dimensions(int first, const Loops& loops, int rank) {
  Range range{1, rank};
  for (int i = 0; i < rank; ++i) {
    range.count *= loops[i].length;
    geometry().lengths[first + i] = divisor_for(loops[i].length);
    for (int index = 0; index < loops.slots(); ++index) {
      slot(index).strides[first + i] = loops[i].strides[index];
      reaches_[index] += std::abs(loops[i].strides[index]) * (loops[i].length - 1);
      variant_.wide_indices |= reaches_[index] > kNarrowLimit;
    }
  }
  variant_.wide_indices |= range.count > kNarrowLimit;
  return range;
}

bool Launch::suits_vectors(int index, int dimension, int width) const {
  const Slot& slot = slots_[index];
  const int64_t size = itemsize(variant_.types[index]);
  if (slot.strides[dimension] == 0) return true;
  Address bits = address_of(slot.data);
  for (int i = 0; i < kRank; ++i) bits |= i == dimension ? 0 : slot.strides[i];
  return slot.strides[dimension] == size && bits % (size * width) == 0;
}

bool Launch::has_positions(int index) const {
  return index >= job_.input_slot(0) && is_positions(job_, index - job_.input_slot(0));
}

bool Launch::moves_vectors(int index) const {
  return !is_per_row(job_, index) && !has_positions(index);
}

// Whether each line starts equally many elements past a whole vector in both slots.
bool Launch::shares_skew(int index, int other, int dimension, int width) const {
  const int64_t size = itemsize(variant_.types[index]),
                other_size = itemsize(variant_.types[other]);
  const auto agree = [&](int64_t bytes, int64_t other_bytes) {
    return bytes % size == 0 && (bytes / size - other_bytes / other_size) % width == 0;
  };
  for (int i = 0; i < kRank; ++i) {
    if (i != dimension && !agree(slots_[index].strides[i], slots_[other].strides[i])) return false;
  }
  return agree(address_of(slots_[index].data), address_of(slots_[other].data));
}

// As a bias is. It stays in the cache, so little is lost if it is read an element at a time.
bool Launch::is_in_every_line(int index, int dimension) const {
  bool has_other_lines = false;
  for (int i = 0; i < kRank; ++i) {
    if (i == dimension) continue;
    if (slots_[index].strides[i] != 0) return false;
    has_other_lines |= geometry_.lengths[i].length > 1;
  }
  return has_other_lines && index >= job_.input_slot(0) && is_aligned(index);
}

// One whose alignment brings that of all the others that matter.
std::optional<int> Launch::slot_to_peel_for(int dimension, int width) const {
  std::optional<int> chosen;
  for (int i = 0; i < job_.slot_count(); ++i) {
    const int64_t stride = slots_[i].strides[dimension];
    if (!moves_vectors(i) || stride == 0) continue;
    if (stride != itemsize(variant_.types[i])) return {};
    if (is_in_every_line(i, dimension)) continue;
    if (!chosen) chosen = i;
    if (!shares_skew(i, *chosen, dimension, width)) return {};
  }
  return chosen;
}

// A warp must hold neighbouring vectors, and none may be stored.
bool Launch::can_shift(int width) const {
  for (int i = 0; i < job_.slot_count(); ++i) {
    if (is_per_row(job_, i)) continue;
    const int64_t stride = slots_[i].strides[0];
    const bool is_dense = stride == 0 || stride == itemsize(variant_.types[i]);
    if (i < job_.input_slot(0) || (!has_positions(i) && !(is_dense && is_aligned(i)))) return false;
  }
  return 1 < width && width <= kWidestShifted &&
         geometry_.lengths[0].length >= kWarpThreads * width;
}

int Launch::widest() const {
  return itemsize(std::ranges::max(variant_.types, {}, [](DType type) { return itemsize(type); }));
}

void Launch::try_vectors(int dimension, Range& range, Edges edges) {
  int64_t widest = 1;
  for (int i = 0; i < job_.slot_count(); ++i) {
    if (moves_vectors(i)) widest = std::max(widest, itemsize(variant_.types[i]));
  }
  const int width = kVectorBytes / widest;
  const int64_t length = geometry().lengths[dimension].length;
  if (length < width || range.count == 0) return;
  bool is_whole = true;
  for (int i = 0; i < job_.slot_count(); ++i) {
    is_whole = is_whole && (!moves_vectors(i) || suits_vectors(i, dimension, width));
  }
  const bool shifts = !is_whole && edges == Edges::may_be_shifted && can_shift(width);
  if (shifts) variant_.form = Form::shifted;
  const bool peels = !is_whole && !shifts;
  if (peels) {
    const bool may_peel =
        edges == Edges::may_be_peeled && width > 1 && length >= kFewestPeeledVectors * width;
    const std::optional<int> aligned = may_peel ? slot_to_peel_for(dimension, width) : std::nullopt;
    if (!aligned) return;
    const uint8_t shift = std::countr_zero<uint64_t>(itemsize(variant_.types[*aligned]));
    geometry().peeling = {*aligned, shift, true};
  }

  const int64_t vectors = divide_up(peels ? length + width - 1 : length, width);
  variant_.width = width;
  geometry().vectorised_length = length;
  geometry().lengths[dimension] = divisor_for(vectors);
  range.count = range.count / length * vectors;
  for (int i = 0; i < job_.slot_count(); ++i) slot(i).strides[dimension] *= width;
}

void Launch::use_lines(Form form, const Lines& lines) {
  variant_.form = form;
  variant_.lines = lines;
}

uint32_t Launch::dense_slots(int dimension) const {
  uint32_t dense = 0;
  for (int i = 0; i < job_.slot_count(); ++i) {
    if (!moves_vectors(i) || (geometry_.peeling.is_on && is_in_every_line(i, dimension))) continue;
    dense |= uint32_t{slots_[i].strides[dimension] == width() * itemsize(variant_.types[i])} << i;
  }
  return dense;
}

void Launch::share(uint64_t slots, int bytes) {
  geometry().shared_slots = slots;
  dynamic_bytes_ = bytes;
}

void Launch::split_rows(const Tensor& subtotals, int64_t spans) {
  tensors_.push_back(&subtotals);
  geometry().split = {subtotals.data(), spans, 0, false};
}

// The device moves a complex number whole, so it needs more alignment than the host does.
bool Launch::is_aligned(int index) const {
  const Tensor* tensor = tensors_[index];
  if (tensor == nullptr) return true;
  Address bits = address_of(slots_[index].data);
  for (int64_t stride : slots_[index].strides) bits |= stride;
  return (bits & (itemsize(tensor->dtype()) - 1)) == 0;
}

void Launch::pack_slots(char* to, int count, size_t slot_size) const {
  for (int i = 0; i < count; ++i) std::memcpy(to + i * slot_size, &slots_[i], slot_size);
}

void Launch::upload_slots(size_t slot_size) {
  const Tensor packed({slots_.size(), static_cast<int64_t>(slot_size)}, DType::uint8);
  pack_slots(packed.data(), slots_.size(), slot_size);
  tensors_.push_back(&all_slots_.emplace(to_device(packed, job_.device())));
  geometry_.all_slots = reinterpret_cast<const Slot*>(all_slots_->data());
}

void Launch::run(int64_t blocks) {
  for (int i = 0; i < job_.slot_count(); ++i) variant_.aligned = variant_.aligned && is_aligned(i);
  CUfunc_st* const function = function_for(variant_);
  // To the kernel, positions are a constant with strides.
  if (Slot& last = slot(job_.slot_count() - 1); has_positions(job_.slot_count() - 1) && last.data) {
    last.value = Scalar(position_at(std::exchange(last.data, nullptr))).to(DType::int64);
  }

  const CudaLayout layout = layout_for(job_);
  const int room = (kParameterBytes - layout.geometry_size) / layout.slot_size;
  if (slots_.size() > room && !all_slots_) upload_slots(layout.slot_size);
  alignas(Geometry) char parameter[kParameterBytes];
  std::memcpy(parameter, &geometry_, layout.geometry_size);
  pack_slots(parameter + layout.geometry_size, std::min(slots_.size(), room), layout.slot_size);
  launch(function, blocks, parameter, {tensors_.begin(), tensors_.end()}, threads(),
         dynamic_bytes_);
}

}  // namespace opweave::cuda
