// What an indexed kernel tells the runtime: its shape rule, and the stages of its loops.
//
// The kernel's code is for one element of the batch. The batch, threads, memory and conversions are
// the runtime's work. Built packs hold these records, so pack/abi.h says how they may change.
#pragma once

#include <span>

#include "core/kernel.h"
#include "math/indexing.h"

namespace opweave {

template <class T>
struct List {
  const T* data = nullptr;
  int64_t count = 0;

  constexpr const T* begin() const { return data; }
  constexpr const T* end() const { return data + count; }
  constexpr const T& operator[](int64_t index) const { return data[index]; }
};

// Elsewhere a length is its number among these. Each comes after those that it is made of.
struct NestLength {
  enum class Kind : uint8_t {
    literal,
    attribute,  // `value` is its number.
    named,      // The operands fix it.
    add,
    subtract,
    multiply,
    floor_divide,
    remainder,
    minimum,
    maximum,
  };

  uint32_t size = sizeof(NestLength);
  Kind kind = {};
  const char* text = nullptr;
  int32_t left = 0;
  int32_t right = 0;
  int64_t value = 0;
};

struct NestTensor {
  uint32_t size = sizeof(NestTensor);
  DType dtype = {};
  bool has_batch = false;
  bool is_cotangent = false;   // A number stands for a tensor that is filled with it.
  bool is_packed = false;      // Its last two subscripts leave no gaps, and not only the last.
  bool is_per_thread = false;  // A local is otherwise one for each element that is under way.
  bool takes_halves = false;   // On CUDA, as it is only read, or only written.
  const char* name = nullptr;
  List<int32_t> lengths = {};  // One for each subscript.
  uint32_t continued = 0;      // A bit for each that is on the same axis as the one before.
  int32_t operand = -1;        // The input whose gradient it is.

  bool continues(int subscript) const { return continued >> subscript & 1; }
  int rank() const { return lengths.count - __builtin_popcount(continued); }
};

// A range that threads can share, in whole steps.
struct NestPart {
  enum Kind : int32_t {
    loop,
    target,  // An axis of a scatter's target. A thread makes the updates to its own range.
    listed,  // A counter that a GPU reads from the sorted list of those updates.
  };

  uint32_t size = sizeof(NestPart);
  int32_t length = 0;
  int32_t step = 1;
  Kind kind = loop;
};

struct NestStage {
  // How many of the next stage's updates each thread can list.
  enum Lists : uint8_t { none, one, many };

  uint32_t size = sizeof(NestStage);
  int32_t first_part = 0;  // The best to share comes first.
  int32_t part_count = 0;
  int32_t writes_gradient = false;
  // It takes about as long as going through `cost` bytes times these lengths.
  List<int32_t> turns = {};
  int64_t cost = 0;

  // The rest is for a GPU.
  List<int32_t> shared_totals = {};  // The lengths of the loops that a team of threads can share.
  int32_t reads_along_rows = false;  // In those loops, so that a team reads better than a thread.
  Lists lists = none;
  int32_t target = 0;  // The tensor that the listed updates go to.
};

struct NestPlan {
  uint32_t size = sizeof(NestPlan);
  List<NestTensor> locals = {};
  List<NestPart> parts = {};
  List<NestStage> stages = {};
};

// Some stages, for each of a run of elements.
struct NestPiece {
  uint32_t size = sizeof(NestPiece);
  int32_t first_stage = 0;
  int32_t end_stage = 0;
  int64_t elements = 0;
  const Value* attributes = nullptr;
  const nests::Place* tensors = nullptr;  // The outputs, the inputs, then the locals.
  const int64_t* steps = nullptr;         // For each, the bytes to the next element.
  const nests::Span* parts = nullptr;
  uint64_t streamed = 0;  // As in nests::Work. The caller makes such stores visible.
};

enum class Admission : int64_t {
  sure,       // No check can fail.
  too_large,  // Arithmetic on positions could wrap.
  may_fail,
};

// After its own attributes, a kernel gets each named length. For each gradient it then gets two
// bools: whether that is wanted, and whether elements share it and so must add to it.
struct Nest {
  uint32_t size = sizeof(Nest);
  List<NestLength> lengths = {};
  List<NestTensor> outputs = {};
  List<NestTensor> inputs = {};
  const NestPlan* cpu = nullptr;
  const NestPlan* cuda = nullptr;
  const Refusal* faults = nullptr;  // For a position, the message is the name of its tensor.
  Admission (*admit)(const Value* attributes) = nullptr;
  nests::Fault (*run)(const NestPiece& piece) = nullptr;
};

}  // namespace opweave
