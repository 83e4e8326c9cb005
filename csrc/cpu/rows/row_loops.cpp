#include "cpu/rows/row_loops.h"

#include "cpu/per_isa.h"

namespace opweave::cpu {

OPWEAVE_PER_ISA(LoopTable<FoldLoops>, kFolds, folds)
OPWEAVE_PER_ISA(LoopTable<ScanLoops>, kScans, scans)

namespace {

template <class Loops>
const Loops& loops_in(const LoopTable<Loops>& table, const RowProgram& program, const Step& step) {
  const DType input = program.variables[step.inputs[0]].dtype;
  return *table.entries[static_cast<int>(step.reduction)][static_cast<int>(input)]
                       [program.variables[step.outputs[0]].dtype != input];
}

}  // namespace

const FoldLoops& fold_loops(const RowProgram& program, const Step& fold) {
  return loops_in(folds(), program, fold);
}

const FoldLoops& sum_loops(DType inexact) {
  return *folds().entries[static_cast<int>(Reduction::sum)][static_cast<int>(inexact)][false];
}

const ScanLoops& scan_loops(const RowProgram& program, const Step& scan) {
  return loops_in(scans(), program, scan);
}

}  // namespace opweave::cpu
