#include "cpu/rows/row_loops.h"

#include "cpu/isa.h"

namespace opweave::cpu {

#define OPWEAVE_DECLARE_LOOPS(isa, unused)  \
  namespace isa {                           \
  extern const LoopTable<FoldLoops> kFolds; \
  extern const LoopTable<ScanLoops> kScans; \
  }
#define OPWEAVE_NAME_LOOPS(isa, name) &isa::name,
OPWEAVE_EACH_ISA(OPWEAVE_DECLARE_LOOPS, )

namespace {

constexpr const LoopTable<FoldLoops>* kFolds[] = {OPWEAVE_EACH_ISA(OPWEAVE_NAME_LOOPS, kFolds)};
constexpr const LoopTable<ScanLoops>* kScans[] = {OPWEAVE_EACH_ISA(OPWEAVE_NAME_LOOPS, kScans)};

template <class Loops>
const Loops& loops_in(const LoopTable<Loops>* const* tables, const RowProgram& program,
                      const Step& step) {
  const DType input = program.variables[step.inputs[0]].dtype;
  const auto& entries = tables[static_cast<int>(current_isa())]->entries;
  return *entries[static_cast<int>(step.reduction)][static_cast<int>(input)]
                 [program.variables[step.outputs[0]].dtype != input];
}

}  // namespace

const FoldLoops& fold_loops(const RowProgram& program, const Step& fold) {
  return loops_in(kFolds, program, fold);
}

const ScanLoops& scan_loops(const RowProgram& program, const Step& scan) {
  return loops_in(kScans, program, scan);
}

}  // namespace opweave::cpu
