// Lets an output that replaces an input take that input's memory, so that only
// the part that changes is written.

#ifndef GLINFER_COMPILER_PASSES_IN_PLACE_H_
#define GLINFER_COMPILER_PASSES_IN_PLACE_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "common/compile_options.h"
#include "common/graph.h"

namespace glinfer::compiler {

// An output that becomes an input of the next run, or of a loop's next turn.
struct Carried {
  int input;
  int output;

  bool operator==(const Carried& other) const {
    return input == other.input && output == other.output;
  }
};

struct InPlacePlan {
  enum Kind : uint8_t {
    kCopied,     // It is written whole, to memory of its own.
    kUnchanged,  // It is the input, and is not written at all.
    kUpdated,    // Parts of the input are overwritten.
  };

  std::vector<Kind> outputs;
  // For each check: whether no update is made in a run in which it fails.
  std::vector<bool> prevents_updates;
  // Whether a second run on the same inputs undoes the harm of a first one
  // whose floats were wrong. It writes the same places, and reads none of them.
  bool is_repeatable = true;
};

// Adds a check that no update aims outside a carried input.
void CheckUpdatesStayInside(Graph& graph, const std::vector<Carried>& carried);

// Makes a kWrite of each carried output that is an update of its input, and
// lists it in options.in_place. What read the update reads a new input instead,
// which must be bound to the same memory.
InPlacePlan UpdateInPlace(Graph& graph, CompileOptions& options,
                          const std::vector<Carried>& carried);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_IN_PLACE_H_
