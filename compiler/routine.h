// The first step of compiling: a graph with loops and state becomes blocks,
// which are graphs with neither. Each block is then compiled on its own.

#ifndef GLINFER_COMPILER_ROUTINE_H_
#define GLINFER_COMPILER_ROUTINE_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "common/compile_options.h"
#include "common/graph.h"
#include "compiler/passes/in_place.h"

namespace glinfer::compiler {

// Blocks hand values on in cells. The first cells are the ends of the whole
// graph: its inputs, its outputs and its checks. The rest are buffers.
struct Block {
  Graph graph;
  CompileOptions options;
  std::vector<int> cells;  // For each of the block's ends.
  // The loop that begins or turns after this block. The last block has none.
  int loop = -1;
  double runs = 1;  // In one run, as far as that is known beforehand.
};

struct BlockLoop {
  int first = 0;  // The blocks of its body.
  int last = 0;
  // Without a count, it turns while the bool in the cell `flag` is true.
  std::optional<int64_t> turns;
  int flag = -1;
  // The cells that change places after each turn.
  std::vector<std::pair<int, int>> swaps;
};

struct Routine {
  // The last one has all the ends of the whole graph, and further inputs.
  std::vector<Block> blocks;
  std::vector<BlockLoop> loops;
  std::vector<int64_t> buffer_bytes;  // For each cell that is not an end.
  InPlacePlan state;                  // Of the last block.
};

// `carried` lists the outputs that will replace an input, and so may take its
// memory. An update that aims outside such an input then fails the run.
Routine MakeRoutine(Graph graph, const CompileOptions& options,
                    const std::vector<Carried>& carried = {});

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_ROUTINE_H_
