// The terms of the cost model: a name, the resource that it keeps busy, and its
// weight in nanoseconds. tools/fit_cost_model.py writes the weights.
//
// A "load" is from GPU memory, through its caches, and a "shared load" from
// shared memory. "Own" counts are one thread's, and "cold" weights are those of
// a model too large for the caches.

// ---- What overlaps with nothing.
// The dispatch itself.
TERM(Dispatch, kSerial, 3368)
// Waves of work groups that fold partial sums.
TERM(SplitStep, kSerial, 212.5)
// Instructions in the shader, which the core must first fetch.
TERM(CodeSize, kSerial, 2.837)
// The first wait for cold weights.
TERM(ColdPasses, kSerial, 57.96)
// Registers that do not fit, for each turn of each warp.
TERM(Spills, kSerial, 6.691)

// ---- What one thread waits for, summed over the waves of work groups.
// Partial sums that it folds one after another.
TERM(FoldDepth, kLatency, 3.28)
// Barriers between chunks.
TERM(ChunkBarriers, kLatency, 314.6)
// Turns of its loops; those with a load; those of its first item, whose weights
// the core has not cached; and those with cold weights.
TERM(Turns, kLatency, 6.729)
TERM(LoadTurns, kLatency, 6.588)
TERM(FirstLoadTurns, kLatency, 134.2)
TERM(ColdTurns, kLatency, 239.8)
// Turns and epilogues that load a tensor too large for the caches.
TERM(StreamWaits, kLatency, 9.679)
// Epilogues with a load, and those loads.
TERM(LoadEpilogues, kLatency, 58.94)
TERM(EpilogueLoads, kLatency, 23.87)
// Its instructions; and in its loops, its loads, their cache lines, and its
// shared loads.
TERM(OwnInstructions, kLatency, 0.5584)
TERM(OwnLoads, kLatency, 20.33)
TERM(OwnLines, kLatency, 0.02407)
TERM(OwnSharedLoads, kLatency, 0.1463)
// Passes of a sorting network.
TERM(SortPasses, kLatency, 184.9)

// ---- Instructions that the warps of one core issue.
// Multiply-adds of a sum, in fp32 and in half precision.
TERM(Products, kIssue, 0.1997)
TERM(HalfProducts, kIssue, 0.07082)
// Other instructions in loops, and in epilogues.
TERM(LoopInstructions, kIssue, 0.1421)
TERM(EpilogueInstructions, kIssue, 0.1491)
// Divisions and clamps of indices.
TERM(Addressing, kIssue, 0.05424)
// Warps that start the step, busy or not.
TERM(Warps, kIssue, 6.823)

// ---- Traffic through one core's own cache and its shared memory.
// Loads of a warp, and the cache lines that they touch.
TERM(Loads, kCoreCache, 1.298)
TERM(LoadLines, kCoreCache, 0.2705)
// Shared loads of a warp, and the rows of banks that they touch.
TERM(SharedLoads, kCoreCache, 0.07269)
TERM(SharedLoadLines, kCoreCache, 0.0876)
TERM(SharedStores, kCoreCache, 1.785)
// Stores of single elements.
TERM(ScalarStores, kCoreCache, 2.735)
// Pairs of texels that a sort compares.
TERM(SortPairs, kCoreCache, 1.155)

// ---- Traffic between one core and the cache that all cores share.
// The lines that its work groups read.
TERM(GroupLines, kCommonCache, 0.333)
// Lines of activations that a loop touches, and may have lost since last turn.
TERM(LoopLines, kCommonCache, 0.3654)

// ---- One core's part of the traffic to memory.
// Bytes that all groups read, with their overlap, and bytes once each.
TERM(GroupBytes, kMemory, 0.000412)
TERM(TensorBytes, kMemory, 0.01654)
TERM(ColdBytes, kMemory, 0.0008427)
TERM(StoredLines, kMemory, 2.252)
// Lines of tensors that are too large for the caches.
TERM(StreamLines, kMemory, 0.7689)
// Bytes of textures that warps cross in thin stripes, or write in many passes.
TERM(TextureReadStripes, kMemory, 0.01405)
TERM(TextureWriteStripes, kMemory, 0.05922)
TERM(TextureWritePasses, kMemory, 0.01034)

// ---- Work groups that one core starts.
TERM(Groups, kLaunch, 18.01)
